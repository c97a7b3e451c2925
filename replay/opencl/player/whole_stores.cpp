#include "replay/opencl/player/whole_stores.h"

#include "format/opencl/query.h"

namespace clrepro {

void store_buffers_whole(const cl_icd_dispatch& cl, const State& state, const Handles& handles,
                         const Call& launch, const Words& words) {
  const auto waits = launch.row().find(Role::wait_list);
  auto* queue = pointer<_cl_command_queue>(handles[launch.find(Role::queue).id()]);
  if (!waits || !queue || launch.failed()) return;
  for (const MemoryUse& use : state.uses(launch)) {
    const Memory* memory = state.memory(use.object);
    auto* buffer = pointer<_cl_mem>(handles[use.object]);
    if (!memory || memory->image || !buffer || state.object(use.object)->references <= 0) continue;
    if (auto* parent = ask<cl_mem>(cl.clGetMemObjectInfo, buffer, CL_MEM_ASSOCIATED_MEMOBJECT))
      buffer = parent;
    const auto size = ask<std::size_t>(cl.clGetMemObjectInfo, buffer, CL_MEM_SIZE);
    cl_mem copy = cl.clCreateBuffer(ask<cl_context>(cl.clGetMemObjectInfo, buffer, CL_MEM_CONTEXT),
                                    CL_MEM_READ_WRITE, size, nullptr, nullptr);
    if (!copy) continue;
    cl.clEnqueueCopyBuffer(queue, buffer, copy, 0, 0, size, words[launch.row().params[*waits].count],
                           pointer<cl_event>(words[*waits]), nullptr);
    cl.clEnqueueBarrierWithWaitList(queue, 0, nullptr, nullptr);
    cl.clEnqueueCopyBuffer(queue, copy, buffer, 0, 0, size, 0, nullptr, nullptr);
    cl.clEnqueueBarrierWithWaitList(queue, 0, nullptr, nullptr);
    cl.clReleaseMemObject(copy);
  }
}

}  // namespace clrepro
