// What the guard must know of the host's objects. No lock is held while the driver runs.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "format/opencl/opencl.h"

namespace clrepro::guard {

struct Buffer {
  cl_mem handle = nullptr;
  cl_context context = nullptr;
  cl_mem storage = nullptr;  ///< the parent of a sub-buffer; else `handle`
  std::size_t begin = 0;     ///< in `storage`
  std::size_t size = 0;
  std::uint64_t lent = 0;  ///< the address of the host's memory that `storage` uses in place, if any
};

struct BufferArgument {
  cl_uint index = 0;
  Buffer buffer;
};

struct ContextCallback {
  void(CL_CALLBACK* notify)(const char*, const void*, std::size_t, void*) = nullptr;
  void* user_data = nullptr;
};

class Objects {
 public:
  void add_buffer(const Buffer& buffer);
  void add_sub_buffer(cl_mem handle, cl_mem parent, const cl_buffer_region& region);
  void remove_buffer(cl_mem handle);

  /// A new kernel may have the address of a released one. It has the arguments of `original`, if any.
  void add_kernel(cl_kernel kernel, cl_kernel original = nullptr);
  void set_argument(cl_kernel kernel, cl_uint index, std::size_t size, const void* value);
  /// Those that are live buffers.
  std::vector<BufferArgument> buffer_arguments(cl_kernel kernel);
  /// To hold while the kernel has other arguments than the host gave it: two threads may launch one kernel.
  std::shared_ptr<std::recursive_mutex> lock_of(cl_kernel kernel);

  void set_unset(cl_event user_event, bool unset);
  /// Whether waiting for a command could mean waiting for the host itself.
  bool any_unset_event();

  void set_callback(cl_context context, ContextCallback callback);
  ContextCallback callback_of(cl_context context);

 private:
  struct Kernel {
    std::map<cl_uint, std::weak_ptr<const Buffer>> buffers;
    std::shared_ptr<std::recursive_mutex> lock = std::make_shared<std::recursive_mutex>();
  };

  std::mutex mutex_;
  std::unordered_map<cl_mem, std::shared_ptr<const Buffer>> buffers_;
  std::unordered_map<cl_kernel, Kernel> kernels_;
  std::unordered_set<cl_event> unset_events_;
  std::unordered_map<cl_context, ContextCallback> callbacks_;
};

}  // namespace clrepro::guard
