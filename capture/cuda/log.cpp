#include "capture/cuda/log.h"

#include <link.h>
#include <pthread.h>

#include "base/libraries.h"
#include "capture/variables.h"

namespace clrepro::cuda_layer {
namespace {

/// A longer result is kept as its hashes.
constexpr std::uint64_t longest_kept_read = chunk_size;

struct NumberedThread {
  const Log* log = nullptr;
  ThreadId id{};
};
thread_local NumberedThread this_thread;

}  // namespace

Log::Log(const cuda::Driver& driver)
    : driver_(driver),
      test_(channel.open() ? channel.ring().google_test : GoogleTestFunctions()),
      syncs_(variable::is_set(variable::sync)) {}

ThreadId Log::thread() {
  if (this_thread.log == this) return this_thread.id;
  static const pthread_key_t ending = [] {
    pthread_key_t key{};
    ::pthread_key_create(&key, end_thread);
    return key;
  }();
  ::pthread_setspecific(ending, this);
  this_thread = {this, free_threads_.empty() ? ThreadId{threads_++} : free_threads_.back()};
  if (!free_threads_.empty()) free_threads_.pop_back();
  channel.send(MessageKind::thread, {static_cast<std::uint64_t>(own_thread_id())}, this_thread.id);
  return this_thread.id;
}

void Log::give_back_thread_number() {
  if (std::exchange(this_thread.log, nullptr) == this) free_threads_.push_back(this_thread.id);
}

void Log::note_test(std::optional<std::uint64_t> google_test) {
  if (test_.update(google_test)) channel.send_text(MessageKind::test, test_.name());
}

void Log::note_device() {
  constexpr std::uint64_t platform_id = 2;
  constexpr std::uint64_t device_id = 3;
  constexpr std::uint64_t gpu = 4;
  if (CUcontext context = nullptr; driver_.cuCtxGetCurrent(&context) == CUDA_SUCCESS && context)
    contexts.insert(context);
  CUdevice current = 0;
  if (driver_.cuCtxGetDevice(&current) != CUDA_SUCCESS || device_ == current) return;
  if (device_) return note_gap("the application uses several GPUs; a replay does all their work on one");
  device_ = current;
  Payload description;
  for (const std::uint64_t number : {platform_id, device_id, gpu}) description.add(Tag::number, number);
  for (const std::string& text : driver_.describe(current)) description.add_bytes(text);
  channel.send(MessageKind::device, description);
  channel.send(MessageKind::device_used, {device_id});
}

void Log::note_libraries() {
  if (const std::uint64_t now = library_changes(); std::exchange(library_changes_, now) == now) return;
  const auto send_if_wanted = [](dl_phdr_info* file, std::size_t, void* log) {
    const std::string_view path = file->dlpi_name;
    for (const char* part : {"/libcudart.", "/libcublas", "/libcudnn.", "/libcufft.", "/libcurand.",
                             "/libcusolver.", "/libcusparse.", "/libnccl.", "/libnvrtc.", "/libnvJitLink.",
                             "/libtorch_cuda.", "/libtriton.", "/cupy/_core/core.", "/numba/_dispatcher.",
                             "/xla_cuda_plugin.", "/libjax_common.", "/libtensorflow_framework."})
      if (path.find(part) != path.npos) static_cast<Log*>(log)->channel.send_text(MessageKind::library, path);
    return 0;
  };
  ::dl_iterate_phdr(send_if_wanted, this);
  if (const std::string python = layer::python_version(); !python.empty())
    channel.send_text(MessageKind::library, "Python " + python);
}

void Log::add(const Triple& numbers) {
  message_.add(Tag::list, numbers.size());
  for (const std::uint64_t number : numbers) add(number);
}

void Log::add(const std::vector<std::string>& list) {
  message_.add(Tag::list, list.size());
  for (const std::string& bytes : list) message_.add_bytes(bytes);
}

void Log::add(const cuda::Collective& collective) {
  add(std::string_view(collective.function));
  for (const auto member : cuda::collective_numbers) add(collective.*member);
}

void Log::add(const Pointer& pointer) {
  if (pointer.is_invalid()) return message_.add_invalid(pointer.address);
  if (pointer.block == ObjectId{}) return message_.add(Tag::null);
  const Extent& extent = pointer.extent;
  message_.add(Tag::host, pointer.block);
  // The address of plain memory means nothing to a replay, and would only keep calls from compressing.
  const Word address = pointer.block == cuda::plain_host ? 0 : pointer.address;
  for (const std::uint64_t number : {pointer.offset, address, extent.start, extent.width, extent.rows,
                                     extent.row_pitch, extent.slices, extent.slice_pitch})
    add(number);
  if (pointer.contents == Pointer::Contents::none) return message_.add(Tag::null);
  channel.add_data(
      message_, pointer.address, extent,
      pointer.contents == Pointer::Contents::stored ? layer::Chunking::once : layer::Chunking::hashes_only);
}

std::uint64_t Log::send_enter(Row row) {
  const Function& function = describe(cuda::id_of(row));
  const bool launches = function.trait == Trait::launch;
  if (launches || function.meaning == Meaning::allocate) note_device();
  if (function.trait == Trait::build) note_libraries();
  message_.add(Tag::null);
  channel.send(MessageKind::entry, message_,
               {.kind = EntryKind::enter, .function = static_cast<std::uint16_t>(row), .thread = thread()});
  ++open_calls_;
  if (syncs_ && launches) {
    channel.send(MessageKind::sync, {});
    channel.wait_until_read();
  }
  return calls_++;
}

void Log::leave(CUresult status) {
  --open_calls_;
  if (cuda::is_sticky(status)) holds_sticky_error_ = true;
  channel.send(MessageKind::entry, message_,
               {.kind = EntryKind::leave, .thread = thread(), .status = status});
}

void Log::restore(const Pointer& destination, std::string_view bytes, std::span<const ChunkId> chunks) {
  add(destination);
  add(Pointer{cuda::plain_host, 0, 0, destination.extent});
  // The contents take the place of the null that the pointer ends with.
  message_.tokens.pop_back();
  message_.add(chunks.empty() ? Tag::bytes : Tag::blob, bytes.size());
  message_.bytes += chunks.empty()
                        ? bytes
                        : std::string_view(reinterpret_cast<const char*>(chunks.data()), chunks.size_bytes());
  add(bytes.size());
  message_.add(Tag::null);
  channel.send(MessageKind::restored_call, message_,
               {.kind = EntryKind::enter, .function = static_cast<std::uint16_t>(Row::MemcpyHtoD)});
}

void Log::host_write(Pointer range) {
  range.contents = Pointer::Contents::stored;
  add(range);
  channel.send(MessageKind::entry, message_, {.kind = EntryKind::host_write, .thread = thread()});
}

void Log::readback(std::uint64_t call, Pointer range) {
  const bool kept = range.extent.packed_size() <= longest_kept_read;
  range.contents = kept ? Pointer::Contents::stored : Pointer::Contents::hashed;
  add(call);
  add(kept);
  add(range);
  channel.send(MessageKind::entry, message_, {.kind = EntryKind::readback, .thread = thread()});
}

}  // namespace clrepro::cuda_layer
