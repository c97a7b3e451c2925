// A stand-in for libcuda.so.1. It interprets PTX, and runs nothing until
// something waits, so that a recorder which looks too early sees the wrong bytes. CUDA_FAULT makes it
// misbehave.
#include "driver.h"

#include <cuda.h>
#include <dlfcn.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <functional>
#include <map>
#include <mutex>
#include <string>
#include <utility>
#include <vector>

std::function<void(CUmodule)> on_module_load;

struct CUevent_st {};
struct CUlinkState_st {
  std::string text;
};

namespace {

using ptx_machine::is_mapped;
using ptx_machine::mapped;
constexpr std::size_t page = 2 << 20;

std::vector<std::function<void()>> queued;
std::vector<std::pair<CUmodule, std::string>> libraries;  ///< with their text
std::vector<Address> freed_into_pool;
CUresult sticky = CUDA_SUCCESS;

/// The layer copies a checkpoint on a thread of its own.
std::recursive_mutex queue_mutex;

CUresult drain() {
  const std::lock_guard lock(queue_mutex);
  try {
    for (const auto& command : std::exchange(queued, {})) command();
  } catch (const CUresult error) {
    sticky = error;
  }
  return sticky;
}

/// Small allocations share a page, with dirt in it. The addresses differ from one process to the next.
Address allocate(std::size_t size, int sort) {
  const std::lock_guard lock(queue_mutex);
  static Address next_page =
      0x600000000000 + (Address{static_cast<unsigned>(::getpid())} << 32) % 0x100000000000;
  static Address next[3];
  size = (size + 511) / 512 * 512;
  if (next[sort] % page == 0 || size > page - next[sort] % page) {
    const std::size_t pages = (size + page - 1) / page * page;
    // Managed memory has a region of its own.
    next[sort] = next_page + (sort == 2 ? Address{1} << 31 : 0);
    next_page += pages;
    std::memset(
        ::mmap(at(next[sort]), pages, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0),
        0x5A, pages);
    mapped[next[sort]] = pages;
  }
  return std::exchange(next[sort], next[sort] + size);
}

/// Those of cuMemAlloc: their sizes, and whether they are alive.
std::map<Address, std::pair<std::size_t, bool>> allocations;

bool is_refused(Address address, std::size_t size) {
  const auto after = allocations.upper_bound(address);
  if (after == allocations.begin()) return false;
  const auto& [start, allocation] = *std::prev(after);
  return address - start < allocation.first &&
         (!allocation.second || address - start + size > allocation.first);
}

/// Plain memory is read, and written, before the call returns.
CUresult copy(Address to, Address from, std::size_t size) {
  if (has_fault("slow-copies") && size >= 16 << 20 && !is_mapped(to)) ::usleep(200'000);
  const std::lock_guard lock(queue_mutex);
  if (is_refused(to, size) || is_refused(from, size)) return CUDA_ERROR_INVALID_VALUE;
  ptx_machine::note_written(to, size);
  if (!is_mapped(from))
    return enqueue(
        [to, bytes = std::string(at<char>(from), size)] { bytes.copy(at<char>(to), bytes.size()); });
  enqueue([=] { std::memcpy(at(to), at(from), size); });
  return is_mapped(to) ? sticky : drain();
}

template <class T>
CUresult fill(Address to, T value, std::size_t count) {
  ptx_machine::note_written(to, count * sizeof value);
  return enqueue([=] { std::fill_n(at<T>(to), count, value); });
}

/// Of a fatbin it takes the last part, which must be PTX that is not compressed.
std::string ptx_in(const char* image) {
  // Of nvcc's wrapper around separately compiled code, it takes the first file.
  if (std::string_view(image).starts_with("\xB1\x43\x62\x46"))
    return ptx_in(reinterpret_cast<const char* const* const*>(image)[2][0]);
  if (!std::string_view(image).starts_with("\x50\xED\x55\xBA")) return image;
  const auto word_at = [&](const char* place) { return *reinterpret_cast<const std::uint32_t*>(place); };
  const char* entry = image + 16;
  while (*entry != 1 && entry < image + 16 + word_at(image + 8))
    entry += word_at(entry + 4) + word_at(entry + 8);
  if (entry >= image + 16 + word_at(image + 8)) throw CUDA_ERROR_NO_BINARY_FOR_GPU;
  return entry + word_at(entry + 4);
}

}  // namespace

bool has_fault(std::string_view name) {
  return name == (std::getenv("CUDA_FAULT") ? std::getenv("CUDA_FAULT") : "");
}

CUresult enqueue(std::function<void()> command) {
  const std::lock_guard lock(queue_mutex);
  if (sticky == CUDA_SUCCESS) queued.push_back(std::move(command));
  return sticky;
}

extern "C" {

CUresult cuInit(unsigned) { return has_fault("no-device") ? CUDA_ERROR_NO_DEVICE : CUDA_SUCCESS; }
CUresult cuDriverGetVersion(int* version) { return answer(version, CUDA_VERSION); }
CUresult cuDeviceGetCount(int* count) { return answer(count, 1); }
CUresult cuDeviceGet(CUdevice* device, int) { return answer(device, 0); }
CUresult cuDeviceGetName(char* name, int size, CUdevice) {
  return std::strncpy(name, "Test GPU", size), CUDA_SUCCESS;
}
CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute which, CUdevice) {
  if (which == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)
    return answer(value, has_fault("old-gpu") ? 5 : 9);
  if (which == CU_DEVICE_ATTRIBUTE_COMPUTE_MODE)
    return answer(value, has_fault("exclusive") ? CU_COMPUTEMODE_EXCLUSIVE_PROCESS : CU_COMPUTEMODE_DEFAULT);
  return answer(value, which == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR ? 0
                       : which == CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X        ? 1024
                                                                             : 65535);
}
CUresult cuDeviceTotalMem(std::size_t* bytes, CUdevice) { return answer(bytes, std::size_t{1} << 40); }
CUresult cuDevicePrimaryCtxRetain(CUcontext* context, CUdevice) { return answer(context, nullptr); }
CUresult cuCtxSetCurrent(CUcontext) { return CUDA_SUCCESS; }
CUresult cuCtxGetCurrent(CUcontext* context) { return answer(context, reinterpret_cast<CUcontext>(&queued)); }
/// A library's kernels stay, and get new variables.
CUresult cuDevicePrimaryCtxReset(CUdevice) {
  drain();
  for (const auto& [library, text] : libraries) {
    static_cast<ptx_machine::Module&>(*library) = ptx_machine::load(text);
    for (auto& [name, function] : library->functions) function = {library->kernels[name]};
  }
  return sticky;
}
CUresult cuCtxGetDevice(CUdevice* device) { return answer(device, 0); }
CUresult cuCtxSynchronize() { return drain(); }
CUresult cuMemGetInfo(std::size_t* free, std::size_t* total) {
  return answer(free, has_fault("full") ? 1 << 20 : 1 << 29), answer(total, 1 << 30), drain();
}
/// NVRTC asks for one, to use the driver's cache.
CUresult cuGetExportTable(const void**, const CUuuid*) { return CUDA_ERROR_NOT_SUPPORTED; }
CUresult cuMemPoolCreate(CUmemoryPool*, const CUmemPoolProps*) { return CUDA_SUCCESS; }
CUresult cuIpcGetMemHandle(CUipcMemHandle*, Address) { return CUDA_SUCCESS; }

CUresult cuGetProcAddress(const char* name, void** function, int, cuuint64_t,
                          CUdriverProcAddressQueryResult*) {
  void* const own = ::dlopen("libcuda.so.1", RTLD_NOW | RTLD_NOLOAD);
  *function = ::dlsym(own, (std::string(name) + "_v2").c_str());
  if (!*function) *function = ::dlsym(own, name);
  return CUDA_SUCCESS;
}

CUresult cuModuleLoadDataEx(CUmodule* module, const void* image, unsigned options, CUjit_option*,
                            void**) try {
  if (has_fault("old-gpu")) return CUDA_ERROR_INVALID_PTX;
  std::string text = ptx_in(static_cast<const char*>(image));
  // The one option that it is ever given turns the optimizer off.
  if (has_fault("optimizer-crash") && options == 0) std::abort();
  // A crash that has nothing to do with the optimizer, in the first two processes only.
  if (has_fault("two-crashes"))
    for (const char* suffix : {"1", "2"})
      if (::unlink((std::string(std::getenv("CUDA_FAULT_FILE")) + suffix).c_str()) == 0) std::abort();
  for (std::size_t at = 0;
       has_fault("optimizer") && options == 0 && (at = text.find("wide.s32", at)) != text.npos;)
    text.replace(at, 8, "wide.u32");
  if (const std::size_t at = text.find("add.s32");
      has_fault("optimizer-result") && options == 0 && at != text.npos)
    text.replace(at, 3, "sub");
  *module = new CUmod_st{ptx_machine::load(text)};
  if (on_module_load) on_module_load(*module);
  return CUDA_SUCCESS;
} catch (const CUresult error) {
  return error;
}
CUresult cuModuleLoadData(CUmodule* module, const void* image) {
  return cuModuleLoadDataEx(module, image, 0, nullptr, nullptr);
}
/// It links one file, to its PTX.
CUresult cuLinkCreate(unsigned, CUjit_option*, void**, CUlinkState* linker) {
  return answer(linker, new CUlinkState_st);
}
CUresult cuLinkAddData(CUlinkState linker, CUjitInputType, void* file, std::size_t, const char*, unsigned,
                       CUjit_option*, void**) try {
  return answer(&linker->text, ptx_in(static_cast<const char*>(file)));
} catch (const CUresult error) {
  return error;
}
CUresult cuLinkComplete(CUlinkState linker, void** image, std::size_t* size) {
  return answer(image, linker->text.data()), answer(size, linker->text.size());
}
CUresult cuLinkDestroy(CUlinkState linker) { return delete linker, CUDA_SUCCESS; }
CUresult cuModuleUnload(CUmodule) { return sticky; }
CUresult cuModuleGetFunction(CUfunction* function, CUmodule module, const char* name) {
  if (!module->kernels.contains(name)) return CUDA_ERROR_NOT_FOUND;
  return answer(function,
                &module->functions.try_emplace(name, CUfunc_st{module->kernels[name]}).first->second);
}
CUresult cuLibraryLoadData(CUlibrary* library, const void* image, CUjit_option*, void**, unsigned,
                           CUlibraryOption*, void**, unsigned) {
  cuModuleLoadData(&libraries.emplace_back(nullptr, static_cast<const char*>(image)).first, image);
  return answer(library, reinterpret_cast<CUlibrary>(libraries.back().first));
}
CUresult cuLibraryGetModule(CUmodule* module, CUlibrary library) {
  return answer(module, reinterpret_cast<CUmodule>(library));
}
CUresult cuModuleGetGlobal(Address* address, std::size_t* size, CUmodule module, const char* name) {
  if (!module->variables.contains(name)) return CUDA_ERROR_NOT_FOUND;
  answer(size, module->variables[name].second);
  return answer(address, module->variables[name].first);
}
CUresult cuFuncGetAttribute(int* value, CUfunction_attribute which, CUfunction function) {
  const auto is_shared = [](const ptx_machine::Instruction& instruction) {
    return instruction.has("shared");
  };
  if (which == CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES)
    return answer(value, std::ranges::any_of(function->code, is_shared) ? 1024 : 0);
  return answer(value, which == CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES ? function->local_bytes : 0);
}
CUresult cuFuncSetAttribute(CUfunction, CUfunction_attribute, int value) {
  return value > 1 << 20 ? CUDA_ERROR_INVALID_VALUE : sticky;
}
CUresult cuFuncGetParamInfo(CUfunction function, std::size_t index, std::size_t* offset, std::size_t* size) {
  if (index >= function->sizes.size()) return CUDA_ERROR_INVALID_VALUE;
  *offset = 0;
  for (std::size_t i = 0; i < index; ++i) *offset += function->sizes[i];
  return answer(size, function->sizes[index]);
}

CUresult cuLaunchKernel(CUfunction function, unsigned grid, unsigned, unsigned, unsigned block, unsigned,
                        unsigned, unsigned, CUstream stream, void** arguments, void** extra) {
  if (has_fault("crash")) std::raise(SIGSEGV);
  if (block > 1024) return CUDA_ERROR_INVALID_VALUE;
  if (function->local_bytes > 100'000) return CUDA_ERROR_OUT_OF_MEMORY;
  std::vector<void*> unpacked;
  for (std::size_t offset = 0, size = 0;
       extra && cuFuncGetParamInfo(function, unpacked.size(), &offset, &size) == CUDA_SUCCESS;)
    unpacked.push_back(static_cast<char*>(extra[1]) + offset);
  return submit(kernel_node({function, grid, 1, 1, block, 1, 1, 0, extra ? unpacked.data() : arguments}),
                stream);
}
CUresult cuLaunchHostFunc(CUstream, CUhostFn function, void* argument) {
  return drain(), function(argument), sticky;
}

CUresult cuMemAlloc(Address* address, std::size_t size) {
  if (open_captures > 0) return CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
  if (size >> 40 != 0) return CUDA_ERROR_OUT_OF_MEMORY;
  allocations[*address = allocate(size, 0)] = {size, true};
  return CUDA_SUCCESS;
}
CUresult cuMemAllocAsync(Address* address, std::size_t size, CUstream) { return cuMemAlloc(address, size); }
CUresult cuMemAllocPitch(Address* address, std::size_t* pitch, std::size_t width, std::size_t height,
                         unsigned) {
  return cuMemAlloc(address, (*pitch = (width + 511) / 512 * 512) * height);
}
CUresult cuMemHostAlloc(void** address, std::size_t size, unsigned) {
  return answer(address, at(allocate(size, 1)));
}
CUresult cuMemAllocManaged(Address* address, std::size_t size, unsigned) {
  return answer(address, allocate(size, 2));
}
CUresult cuMemFree(Address address) {
  if (is_refused(address, 0)) return CUDA_ERROR_INVALID_VALUE;
  if (allocations.contains(address)) allocations[address].second = false;
  return drain();
}
CUresult cuMemFreeAsync(Address address, CUstream) { return freed_into_pool.push_back(address), sticky; }
CUresult cuDeviceGetDefaultMemPool(CUmemoryPool*, CUdevice) { return CUDA_SUCCESS; }
CUresult cuMemPoolTrimTo(CUmemoryPool, std::size_t) {
  for (const Address address : std::exchange(freed_into_pool, {}))
    if (allocations[address].first >= page) mapped.erase(address);
  return sticky;
}
CUresult cuMemFreeHost(void* address) {
  return allocations.contains(reinterpret_cast<Address>(address)) ? CUDA_ERROR_INVALID_VALUE : drain();
}
CUresult cuMemHostRegister(void* address, std::size_t size, unsigned) {
  return mapped[reinterpret_cast<Address>(address)] = size, sticky;
}
CUresult cuMemHostUnregister(void* address) {
  return mapped.erase(reinterpret_cast<Address>(address)), sticky;
}
CUresult cuMemAddressReserve(Address* address, std::size_t size, std::size_t, Address hint,
                             unsigned long long) {
  // The exported program has this name until it starts itself again. Its watcher has attached by then.
  const bool is_first_try =
      has_fault("taken-for-c") && std::string_view(program_invocation_short_name) == "a.out";
  if (is_first_try) ::usleep(100'000);
  const bool is_taken = is_first_try || has_fault("taken") ||
                        (has_fault("taken-once") && ::unlink(std::getenv("CUDA_FAULT_FILE")) == 0);
  return answer(address,
                reinterpret_cast<Address>(::mmap(at(is_taken ? 0 : hint), size, PROT_NONE,
                                                 MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0)));
}
CUresult cuMemAddressFree(Address address, std::size_t size) { return ::munmap(at(address), size), sticky; }
CUresult cuMemCreate(CUmemGenericAllocationHandle* handle, std::size_t size, const CUmemAllocationProp*,
                     unsigned long long) {
  static CUmemGenericAllocationHandle handles = 0;
  return has_fault("full") || size >> 40 != 0 ? CUDA_ERROR_OUT_OF_MEMORY : answer(handle, ++handles);
}
CUresult cuMemMap(Address address, std::size_t size, std::size_t, CUmemGenericAllocationHandle,
                  unsigned long long) {
  ::mprotect(at(address), mapped[address] = size, PROT_READ | PROT_WRITE);
  return sticky;
}
CUresult cuMemUnmap(Address address, std::size_t) { return mapped.erase(address), drain(); }
CUresult cuMemRelease(CUmemGenericAllocationHandle) { return CUDA_SUCCESS; }
CUresult cuMemSetAccess(Address, std::size_t, const CUmemAccessDesc*, std::size_t) { return CUDA_SUCCESS; }

CUresult cuMemcpyAsync(Address to, Address from, std::size_t size, CUstream stream) {
  if (!is_captured(stream)) return copy(to, from, size);
  return submit(new CUgraphNode_st{.type = CU_GRAPH_NODE_TYPE_MEMCPY,
                                   .copy = {.srcMemoryType = CU_MEMORYTYPE_UNIFIED,
                                            .srcDevice = from,
                                            .dstMemoryType = CU_MEMORYTYPE_UNIFIED,
                                            .dstDevice = to,
                                            .WidthInBytes = size,
                                            .Height = 1,
                                            .Depth = 1}},
                stream);
}
CUresult cuMemcpyHtoD(Address to, const void* from, std::size_t size) {
  const CUresult status = copy(to, reinterpret_cast<Address>(from), size);
  return status != CUDA_SUCCESS ? status : drain();
}
CUresult cuMemcpyDtoH(void* to, Address from, std::size_t size) {
  return copy(reinterpret_cast<Address>(to), from, size), drain();
}
CUresult cuMemcpy3DAsync(const CUDA_MEMCPY3D* box, CUstream) {
  const Address to =
      box->dstMemoryType == CU_MEMORYTYPE_HOST ? reinterpret_cast<Address>(box->dstHost) : box->dstDevice;
  const Address from =
      box->srcMemoryType == CU_MEMORYTYPE_HOST ? reinterpret_cast<Address>(box->srcHost) : box->srcDevice;
  for (std::size_t z = 0; z < box->Depth; ++z)
    for (std::size_t y = 0; y < box->Height; ++y)
      copy(to + box->dstXInBytes + ((box->dstZ + z) * box->dstHeight + box->dstY + y) * box->dstPitch,
           from + box->srcXInBytes + ((box->srcZ + z) * box->srcHeight + box->srcY + y) * box->srcPitch,
           box->WidthInBytes);
  return sticky;
}
CUresult cuMemsetD8Async(Address to, unsigned char value, std::size_t count, CUstream) {
  return fill(to, value, count);
}
CUresult cuMemsetD32Async(Address to, unsigned value, std::size_t count, CUstream stream) {
  if (is_captured(stream))
    return submit(new CUgraphNode_st{.type = CU_GRAPH_NODE_TYPE_MEMSET, .fill = {to, 0, value, 4, count, 1}},
                  stream);
  return fill(to, value, count);
}
CUresult cuMemsetD2D32Async(Address to, std::size_t pitch, unsigned value, std::size_t width,
                            std::size_t height, CUstream) {
  for (std::size_t row = 0; row < height; ++row) fill(to + row * pitch, value, width);
  return sticky;
}

CUresult cuStreamCreateWithPriority(CUstream* stream, unsigned, int) {
  return answer(stream, new CUstream_st);
}
CUresult cuStreamDestroy(CUstream) { return sticky; }
CUresult cuStreamSynchronize(CUstream) {
  return open_captures > 0 ? CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED : drain();
}
CUresult cuStreamQuery(CUstream) { return drain(); }
CUresult cuStreamWaitEvent(CUstream, CUevent, unsigned) { return sticky; }
CUresult cuEventCreate(CUevent* event, unsigned) { return answer(event, new CUevent_st); }
CUresult cuEventDestroy(CUevent) { return sticky; }
CUresult cuEventRecord(CUevent, CUstream) { return sticky; }
CUresult cuEventSynchronize(CUevent) { return drain(); }
CUresult cuEventQuery(CUevent) {
  static unsigned polls = 0;
  return ++polls % 3 != 0 ? CUDA_ERROR_NOT_READY : drain();
}

}  // extern "C"
