#include "replay/opencl/shadows.h"

#include <fmt/core.h>

#include "format/opencl/query.h"

namespace clrepro {

Word Shadows::make(const Call& call) {
  if (call.function != FunctionId::clCreateSubBuffer || !adaptation_.needed() || call.failed()) return 0;
  const auto region = call.arg("buffer_create_info").items();
  auto* parent = pointer<_cl_mem>(handles_[call.arg("buffer").id()]);
  if (!parent || region.size() != 2 || region[0].number() % adaptation_.alignment() == 0) return 0;
  cl_mem buffer = cl_.clCreateBuffer(ask<cl_context>(cl_.clGetMemObjectInfo, parent, CL_MEM_CONTEXT),
                                     CL_MEM_READ_WRITE, region[1].number(), nullptr, nullptr);
  if (!buffer) return 0;
  adaptation_.note(
      fmt::format("sub-buffers that are not aligned to {} bytes are separate buffers, copied around each use",
                  adaptation_.alignment()));
  cl_.clRetainMemObject(parent);
  shadows_[call.result.id()] = {parent, {region[0].number(), region[1].number()}};
  return word(buffer);
}

std::map<ObjectId, bool> Shadows::used_by(const Call& call) const {
  std::map<ObjectId, bool> used;
  for (std::size_t i = 0; i < call.args.size(); ++i)
    if (shadows_.contains(call.args[i].id()))
      used[call.args[i].id()] |= call.row().params[i].access == Access::writes;
  const ObjectId kernel = call.arg("kernel").id();
  for (auto argument = arguments_.lower_bound({kernel, 0});
       argument != arguments_.end() && argument->first.first == kernel; ++argument)
    if (shadows_.contains(argument->second)) used[argument->second] = true;
  return used;
}

void Shadows::before(const Call& call, const Words& words) {
  if (shadows_.empty()) return;
  if (call.function == FunctionId::clSetKernelArg)
    arguments_[{call.args[0].id(), call.args[1].number()}] = call.args[3].id();
  if (!call.row().is_command() || call.function == FunctionId::clEnqueueUnmapMemObject) return;
  auto* queue = pointer<_cl_command_queue>(words[0]);
  const auto waits = call.row().find(Role::wait_list);
  for (const auto& [id, written] : used_by(call)) {
    const Shadow& shadow = shadows_.at(id);
    cl_.clEnqueueCopyBuffer(queue, shadow.parent, pointer<_cl_mem>(handles_[id]), shadow.region.origin, 0,
                            shadow.region.size, words[*waits - 1], pointer<cl_event>(words[*waits]), nullptr);
    cl_.clEnqueueBarrierWithWaitList(queue, 0, nullptr, nullptr);
  }
}

void Shadows::after(const Call& call, const Words& words) {
  if (shadows_.empty() || !call.row().is_command()) return;
  auto* queue = pointer<_cl_command_queue>(words[0]);
  for (const auto& [id, written] : used_by(call)) {
    if (!written) continue;
    const Shadow& shadow = shadows_.at(id);
    // The command's event must wait for the copy as well.
    auto* event = pointer<cl_event>(words[*call.row().find(Role::event)]);
    cl_.clEnqueueBarrierWithWaitList(queue, 0, nullptr, nullptr);
    if (event) cl_.clReleaseEvent(*event);
    cl_.clEnqueueCopyBuffer(queue, pointer<_cl_mem>(handles_[id]), shadow.parent, 0, shadow.region.origin,
                            shadow.region.size, 0, nullptr, event);
    cl_.clEnqueueBarrierWithWaitList(queue, 0, nullptr, nullptr);
    if (call.blocks()) cl_.clFinish(queue);
  }
}

void Shadows::forget(ObjectId id) {
  if (const auto node = shadows_.extract(id)) cl_.clReleaseMemObject(node.mapped().parent);
}

}  // namespace clrepro
