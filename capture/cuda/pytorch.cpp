#include "capture/cuda/pytorch.h"

#include <dlfcn.h>

#include "base/libraries.h"
#include "capture/cuda/imports.h"
#include "capture/cuda/recording.h"

namespace clrepro::cuda_layer {
namespace {

// A mangled name holds the types of the parameters, so a version that changes them is not hooked by mistake.
constexpr const char* report_symbol = "_ZN3c1027reportMemoryUsageToProfilerEPvlmmNS_6DeviceE";
constexpr const char* resize_symbol = "_ZN2at6native17resize_bytes_cudaEPN3c1011StorageImplEm";
constexpr const char* empty_symbol =
    "_ZN2at6detail13empty_genericEN3c108ArrayRefIlEEPNS1_9AllocatorENS1_14DispatchKeySetENS1_"
    "10ScalarTypeESt8optionalINS1_12MemoryFormatEE";
constexpr const char* strided_symbol =
    "_ZN2at6detail21empty_strided_genericEN3c108ArrayRefIlEES3_PNS1_9AllocatorENS1_14DispatchKeySetENS1_"
    "10ScalarTypeE";

/// Both take at most eight words, of which the first is where the new at::Tensor goes.
using MakeTensor = Word(Word, Word, Word, Word, Word, Word, Word, Word);

struct PyTorch {
  void (*report)(Word, std::int64_t, Word, Word, Word);
  void (*resize)(Word, Word);
  MakeTensor* empty;
  MakeTensor* empty_strided;
  // Its stable C interface, which takes the address of an at::Tensor.
  int (*get_dim)(Word, std::int64_t*);
  int (*get_sizes)(Word, const std::uint64_t**);
  int (*get_strides)(Word, const std::uint64_t**);
  int (*get_dtype)(Word, std::int32_t*);
  std::size_t (*element_size)(std::int32_t);
  std::array<std::int32_t, std::size(tensor_types)> dtypes;
};
PyTorch torch;

/// The block that the allocator has handed to this thread last.
thread_local Word last_block = 0;

/// Many operators make their result with no elements, and resize its storage once they know the shape.
struct EmptyTensor {
  Word storage = 0;
  std::int32_t dtype = 0;
};
thread_local std::array<EmptyTensor, 4> last_empty;

template <class Change>
void change_tensors(const Change& change) noexcept {
  Recording* const recording = current_recording();
  if (!recording || !recording->log.channel.open()) return;
  const std::lock_guard lock(recording->mutex);
  change(*recording);
}

void give_shape(std::int32_t dtype, std::span<const std::uint64_t> sizes,
                std::span<const std::uint64_t> strides) {
  const auto* const type = std::find(torch.dtypes.begin() + 1, torch.dtypes.end(), dtype);
  if (type == torch.dtypes.end() || sizes.size() > Tensor::most_dimensions) return;
  std::uint64_t elements = 1;
  for (std::size_t i = 0; i < sizes.size(); ++i) elements += (sizes[i] - 1) * strides[i];
  const std::uint64_t bytes = elements * torch.element_size(dtype);
  change_tensors([&](Recording& recording) {
    Tensor* const tensor = recording.tensors.at(last_block);
    if (!tensor || bytes > tensor->bytes) return;
    tensor->bytes = bytes;
    tensor->type = type - torch.dtypes.begin();
    tensor->sizes.assign(sizes.begin(), sizes.end());
    tensor->strides.assign(strides.begin(), strides.end());
  });
}

[[gnu::noinline]] void describe_new_tensor(Word tensor) noexcept {
  std::int64_t dimensions = 0;
  std::int32_t dtype = 0;
  const std::uint64_t* sizes = nullptr;
  const std::uint64_t* strides = nullptr;
  if (torch.get_dim(tensor, &dimensions) != 0 || torch.get_dtype(tensor, &dtype) != 0 ||
      torch.get_sizes(tensor, &sizes) != 0 || torch.get_strides(tensor, &strides) != 0)
    return;
  // A TensorImpl has its storage behind its virtual table and its counts. The word is only ever compared.
  const Word storage = (*pointer<const Word*>(tensor))[2];
  for (EmptyTensor& earlier : last_empty)
    if (earlier.storage == storage) earlier = {};
  if (last_block != 0) return give_shape(dtype, std::span(sizes, dimensions), std::span(strides, dimensions));
  std::shift_right(last_empty.begin(), last_empty.end(), 1);
  last_empty[0] = {storage, dtype};
}

[[gnu::noinline]] void describe_resized(Word storage, Word bytes) noexcept {
  const auto* const known = std::ranges::find(last_empty, storage, &EmptyTensor::storage);
  if (known == last_empty.end() || last_block == 0) return;
  give_shape(known->dtype, std::array{bytes / torch.element_size(known->dtype)}, std::array{Word{1}});
}

[[gnu::noinline]] void note_block(Word address, std::int64_t change) noexcept {
  change_tensors([&](Recording& recording) {
    if (change < 0) return recording.tensors.remove(address);
    recording.tensors.add({address, static_cast<Word>(change), 0, true},
                          recording.streams.has_open_capture());
    recording.memory.note_pool(address, change);
    last_block = address;
  });
}

// PyTorch's exceptions pass through the stand-ins, which therefore hold nothing that has a destructor: the
// layer has a C++ runtime of its own.

void report(Word address, std::int64_t change, Word allocated, Word reserved, Word device) {
  note_block(address, change);
  torch.report(address, change, allocated, reserved, device);
}

void resize(Word storage, Word bytes) {
  last_block = 0;
  torch.resize(storage, bytes);
  describe_resized(storage, bytes);
}

template <MakeTensor* PyTorch::* original>
Word make_tensor(Word tensor, Word a, Word b, Word c, Word d, Word e, Word f, Word g) {
  last_block = 0;
  (torch.*original)(tensor, a, b, c, d, e, f, g);
  describe_new_tensor(tensor);
  return tensor;
}

template <class Function>
bool look_up(void* library, const char* name, Function*& function) {
  function = reinterpret_cast<Function*>(::dlsym(library, name));
  return function != nullptr;
}

bool hook_pytorch(void* operators, void* allocator) {
  if (!look_up(operators, report_symbol, torch.report) || !look_up(operators, empty_symbol, torch.empty) ||
      !look_up(operators, strided_symbol, torch.empty_strided) ||
      !look_up(operators, "aoti_torch_get_dim", torch.get_dim) ||
      !look_up(operators, "aoti_torch_get_sizes", torch.get_sizes) ||
      !look_up(operators, "aoti_torch_get_strides", torch.get_strides) ||
      !look_up(operators, "aoti_torch_get_dtype", torch.get_dtype) ||
      !look_up(operators, "aoti_torch_dtype_element_size", torch.element_size))
    return false;
  for (std::size_t i = 0; i < torch.dtypes.size(); ++i) {
    std::int32_t (*number)() = nullptr;
    const std::string name = "aoti_torch_dtype_" + std::string(tensor_types[i]);
    torch.dtypes[i] = look_up(operators, name.c_str(), number) ? number() : -1;
  }
  if (look_up(operators, resize_symbol, torch.resize))
    redirect_import(operators, resize_symbol, reinterpret_cast<void*>(resize));
  return redirect_import(allocator, report_symbol, reinterpret_cast<void*>(report)) &&
         redirect_import(operators, empty_symbol, reinterpret_cast<void*>(make_tensor<&PyTorch::empty>)) &&
         redirect_import(operators, strided_symbol,
                         reinterpret_cast<void*>(make_tensor<&PyTorch::empty_strided>));
}

std::atomic<bool> is_found;

}  // namespace

bool has_pytorch() { return is_found; }

void watch_pytorch() {
  static std::atomic<std::uint64_t> libraries;
  if (is_found) return;
  if (const std::uint64_t now = library_changes(); libraries.exchange(now) == now) return;
  void* const operators = ::dlopen("libtorch_cuda.so", RTLD_LAZY | RTLD_NOLOAD);
  void* const allocator = operators ? ::dlopen("libc10_cuda.so", RTLD_LAZY | RTLD_NOLOAD) : nullptr;
  if (allocator && !is_found.exchange(true) && !hook_pytorch(operators, allocator))
    warn_from_inside(
        "this build of PyTorch is not known, so the trace lacks the shapes and types of its tensors");
  // The application must not find an error of ours there.
  ::dlerror();
}

}  // namespace clrepro::cuda_layer
