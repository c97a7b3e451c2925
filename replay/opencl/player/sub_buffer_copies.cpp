#include "replay/opencl/player/sub_buffer_copies.h"

#include <fmt/core.h>

#include "format/opencl/query.h"

namespace clrepro {

Word SubBufferCopies::make(const Call& call) {
  const auto creation = call.as<Meaning::make_sub_buffer>();
  if (!creation || !adaptation_.needed() || call.failed()) return 0;
  const auto region = creation[Role::sub_range].items();
  auto* parent = pointer<_cl_mem>(handles_[creation[Role::memory].id()]);
  if (!parent || region.size() != 2 || region[0].number() % adaptation_.alignment() == 0) return 0;
  cl_mem buffer = cl_.clCreateBuffer(ask<cl_context>(cl_.clGetMemObjectInfo, parent, CL_MEM_CONTEXT),
                                     CL_MEM_READ_WRITE, region[1].number(), nullptr, nullptr);
  if (!buffer) return 0;
  adaptation_.note(
      fmt::format("sub-buffers that are not aligned to {} bytes are separate buffers, copied around each use",
                  adaptation_.alignment()));
  cl_.clRetainMemObject(parent);
  copies_[call.result.id()] = {
      parent, {static_cast<Native>(region[0].number()), static_cast<Native>(region[1].number())}};
  return word(buffer);
}

std::map<ObjectId, bool> SubBufferCopies::used_by(const Call& call) const {
  std::map<ObjectId, bool> used;
  for (const MemoryUse& use : state_.uses(call))
    if (copies_.contains(use.object)) used[use.object] |= use.writes;
  return used;
}

cl_command_queue SubBufferCopies::queue_of(const Call& command) const {
  ObjectId queue = first_id(command.find(Role::queue));
  if (const Object* buffer = state_.object(command.find(Role::command_buffer).id());
      queue == ObjectId{} && buffer && !buffer->owners.empty())
    queue = buffer->owners.front();
  return pointer<_cl_command_queue>(handles_[queue]);
}

void SubBufferCopies::before(const Call& call, const Words& words) {
  if (copies_.empty() || !call.row().is_command() || call.meaning() == Meaning::unmap) return;
  cl_command_queue queue = queue_of(call);
  const auto waits = call.row().find(Role::wait_list);
  for (const auto& [id, written] : used_by(call)) {
    const Copy& copy = copies_.at(id);
    cl_.clEnqueueCopyBuffer(queue, copy.parent, pointer<_cl_mem>(handles_[id]), copy.region.origin, 0,
                            copy.region.size, words[call.row().params[*waits].count],
                            pointer<cl_event>(words[*waits]), nullptr);
    cl_.clEnqueueBarrierWithWaitList(queue, 0, nullptr, nullptr);
  }
}

void SubBufferCopies::after(const Call& call, const Words& words) {
  if (copies_.empty() || !call.row().is_command()) return;
  cl_command_queue queue = queue_of(call);
  for (const auto& [id, written] : used_by(call)) {
    if (!written) continue;
    const Copy& copy = copies_.at(id);
    // The command's event must wait for the copy as well.
    auto* event = pointer<cl_event>(words[*call.row().find(Role::event)]);
    cl_.clEnqueueBarrierWithWaitList(queue, 0, nullptr, nullptr);
    if (event) cl_.clReleaseEvent(*event);
    cl_.clEnqueueCopyBuffer(queue, pointer<_cl_mem>(handles_[id]), copy.parent, 0, copy.region.origin,
                            copy.region.size, 0, nullptr, event);
    cl_.clEnqueueBarrierWithWaitList(queue, 0, nullptr, nullptr);
    if (call.blocks()) cl_.clFinish(queue);
  }
}

void SubBufferCopies::forget(ObjectId id) {
  if (const auto node = copies_.extract(id)) cl_.clReleaseMemObject(node.mapped().parent);
}

}  // namespace clrepro
