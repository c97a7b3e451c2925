#include "guard/opencl/objects.h"

#include <cstring>

namespace clrepro::guard {

void Objects::add_buffer(const Buffer& buffer) {
  const std::lock_guard lock(mutex_);
  buffers_[buffer.handle] = std::make_shared<const Buffer>(buffer);
}

void Objects::add_sub_buffer(cl_mem handle, cl_mem parent, const cl_buffer_region& region) {
  const std::lock_guard lock(mutex_);
  const auto found = buffers_.find(parent);
  if (found == buffers_.end()) return;
  const Buffer part{handle, found->second->context, parent, region.origin, region.size, found->second->lent};
  buffers_[handle] = std::make_shared<const Buffer>(part);
}

void Objects::remove_buffer(cl_mem handle) {
  const std::lock_guard lock(mutex_);
  buffers_.erase(handle);
}

void Objects::add_kernel(cl_kernel kernel, cl_kernel original) {
  const std::lock_guard lock(mutex_);
  Kernel fresh;
  if (original) fresh.buffers = kernels_[original].buffers;
  kernels_[kernel] = std::move(fresh);
}

void Objects::set_argument(cl_kernel kernel, cl_uint index, std::size_t size, const void* value) {
  cl_mem handle = nullptr;
  if (value && size == sizeof handle) std::memcpy(&handle, value, sizeof handle);
  const std::lock_guard lock(mutex_);
  if (const auto found = buffers_.find(handle); found != buffers_.end())
    kernels_[kernel].buffers[index] = found->second;
  else
    kernels_[kernel].buffers.erase(index);
}

std::vector<BufferArgument> Objects::buffer_arguments(cl_kernel kernel) {
  const std::lock_guard lock(mutex_);
  std::vector<BufferArgument> arguments;
  for (const auto& [index, given] : kernels_[kernel].buffers)
    if (const auto buffer = given.lock()) arguments.push_back({index, *buffer});
  return arguments;
}

std::shared_ptr<std::recursive_mutex> Objects::lock_of(cl_kernel kernel) {
  const std::lock_guard lock(mutex_);
  return kernels_[kernel].lock;
}

void Objects::set_unset(cl_event user_event, bool unset) {
  const std::lock_guard lock(mutex_);
  if (unset)
    unset_events_.insert(user_event);
  else
    unset_events_.erase(user_event);
}

bool Objects::any_unset_event() {
  const std::lock_guard lock(mutex_);
  return !unset_events_.empty();
}

void Objects::set_callback(cl_context context, ContextCallback callback) {
  const std::lock_guard lock(mutex_);
  callbacks_[context] = callback;
}

ContextCallback Objects::callback_of(cl_context context) {
  const std::lock_guard lock(mutex_);
  return callbacks_[context];
}

}  // namespace clrepro::guard
