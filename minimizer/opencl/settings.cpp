// Makes calls plainer: one queue a device, and no properties, callbacks, special flags or offsets.
#include "format/opencl/opencl.h"
#include "minimizer/pass.h"
#include "model/editing/dependencies.h"

namespace clrepro::passes {
namespace {

void merge_queues(const Trace& trace, Edits& edits) {
  std::map<std::pair<ObjectId, ObjectId>, ObjectId> first_queues;
  for_each_call(trace, [&](std::size_t position, const Call& creation) {
    const ObjectId queue = creation.result.id();
    if (creation.row().made != ObjectType::queue || queue == ObjectId{}) return;
    const ObjectId first =
        first_queues.try_emplace({creation.find(Role::context).id(), creation.find(Role::device).id()}, queue)
            .first->second;
    if (first == queue) return;
    edits.add([&trace, position, queue, first](Draft& draft) {
      draft.drop(position);
      for_each_call(trace, [&](std::size_t at, const Call& call) {
        if (call.find(Role::queue).id() == queue) draft.edit(at).replace(Role::queue, Handle{first});
      });
    });
  });
}

std::optional<Value> plainer(const Call& call, const Param& param, const Value& value) {
  constexpr std::uint64_t data_flags = CL_MEM_COPY_HOST_PTR | CL_MEM_USE_HOST_PTR;
  if (param.kind == Kind::properties || param.role == Role::global_offset) {
    const bool picks_platform = call.function == FunctionId::clCreateContextFromType;
    return picks_platform || call.meaning() == Meaning::split_device ? std::nullopt : std::optional(Value());
  }
  if (param.names == Names::queue_flags) return Number{0};
  if (param.names == Names::memory_flags && call.row().find(Role::pointer) &&
      (value.number() & ~data_flags) > CL_MEM_READ_WRITE)
    return Number{(value.number() & data_flags) | CL_MEM_READ_WRITE};
  return std::nullopt;
}

}  // namespace

Proposal settings(const PassInput& input) {
  Edits edits;
  merge_queues(input.trace, edits);
  for_each_call(input.trace, [&](std::size_t position, const Call& call) {
    const Function& row = call.row();
    for (std::size_t i = 0; i < row.params.size(); ++i)
      if (const auto value = plainer(call, row.params[i], call.args[i]); value && *value != call.args[i])
        edits.add([=](Draft& draft) { draft.edit(position).args[i] = *value; });
    if (call.find(Kind::callback).is<Callback>() &&
        (row.made == ObjectType::context || row.trait == Trait::build))
      edits.add([=](Draft& draft) { drop_callback(draft.edit(position)); });
  });
  return edits.propose(Grouping::halves);
}

}  // namespace clrepro::passes
