// Commands that run one after another, in an out-of-order queue too.
#pragma once

#include <memory>
#include <type_traits>

#include "format/opencl/opencl.h"

namespace clrepro::guard {

template <class Handle>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, cl_int(CL_API_CALL*)(Handle)>;

class Chain {
 public:
  /// The first command gets this wait list.
  Chain(const cl_icd_dispatch& cl, cl_command_queue queue, cl_uint waits, const cl_event* wait_list)
      : queue_(queue), waits_(waits), wait_list_(wait_list), last_(nullptr, cl.clReleaseEvent) {}

  /// Calls a clEnqueue function with the queue, `args` and the events. A refused command is no link.
  template <class Enqueue, class... Args>
  cl_int add(Enqueue enqueue, Args... args) {
    cl_event before = last_.get();
    cl_event event = nullptr;
    const cl_int status =
        enqueue(queue_, args..., before ? 1 : waits_, before ? &before : wait_list_, &event);
    if (status == CL_SUCCESS) last_.reset(event);
    return status;
  }

  cl_command_queue queue() const { return queue_; }
  cl_event last() const { return last_.get(); }

 private:
  cl_command_queue queue_;
  cl_uint waits_;
  const cl_event* wait_list_;
  Owned<cl_event> last_;
};

}  // namespace clrepro::guard
