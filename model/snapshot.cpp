#include "model/snapshot.h"

#include <algorithm>

#include "format/limits.h"
#include "model/dependencies.h"
#include "model/memory.h"

namespace clrepro {

Snapshot::Snapshot(const Trace& trace, std::size_t cut)
    : trace_(trace), cut_(cut), kept_(trace.steps.size()) {
  std::fill(kept_.begin() + static_cast<std::ptrdiff_t>(cut), kept_.end(), true);
  kept_ = with_needs(trace, std::move(kept_), Follow::objects);
  auto block = static_cast<std::uint64_t>(Origins(trace).unused_id());
  for_each_call(trace, [&](std::size_t position, const Call& call) {
    if (position >= cut || !kept_[position] || !call.result.is<Handle>()) return;
    if (const auto extent = whole_extent(call)) memory_.push_back({position, ObjectId{block++}, *extent, {}});
  });
}

bool Snapshot::replaces_commands() const {
  if (memory_.empty()) return false;
  const auto writers = with_needs(trace_, kept_, Follow::data);
  bool found = false;
  for_each_call(trace_, [&](std::size_t position, const Call& call) {
    found |= writers[position] && !kept_[position] && call.row().is_command();
  });
  return found;
}

Trace Snapshot::probe() const {
  Draft probe(trace_);
  for (std::size_t position = cut_; position < trace_.steps.size(); ++position) probe.drop(position);
  std::map<ObjectId, std::pair<ObjectId, std::int64_t>> queues;  // with their contexts and references
  for_each_call(trace_, [&](std::size_t position, const Call& call) {
    if (position >= cut_ || call.failed()) return;
    if (call.row().made == ObjectType::queue) queues[call.result.id()] = {call.arg("context").id(), 1};
    if (call.function == FunctionId::clRetainCommandQueue)
      ++queues[object_of(call, ObjectType::queue)].second;
    if (call.function == FunctionId::clReleaseCommandQueue)
      --queues[object_of(call, ObjectType::queue)].second;
  });
  std::map<ObjectId, Value> queue_by_context;
  for (const auto& [queue, state] : queues) {
    if (state.second <= 0) continue;
    probe.insert(cut_, make_call(FunctionId::clFinish, {{"command_queue", Handle{queue}}}));
    queue_by_context[state.first] = Handle{queue};
  }
  for (const Saved& saved : memory_) {
    Call& creation = probe.edit(saved.position);
    if (const auto queue = queue_by_context.find(creation.arg("context").id());
        queue != queue_by_context.end())
      probe.insert(cut_, read_all(creation, saved.block, queue->second));
  }
  Trace trace = probe.finish();
  trace.metadata.outcome = {};
  return trace;
}

bool Snapshot::take(const Observe& observe) {
  const auto is_huge = [](const Saved& saved) { return saved.extent.packed_size() > max_whole_size; };
  const auto observed =
      std::ranges::any_of(memory_, is_huge) ? std::nullopt : observe(probe(), memory_.size());
  if (!observed) return false;
  for (const auto& step : observed->steps)
    if (const auto* read = std::get_if<Readback>(step.get()); read && read->kept)
      for (Saved& saved : memory_)
        if (saved.block == read->range->block)
          saved.contents = trace_.store->put(observed->store->read(read->range->contents));
  return true;
}

void Snapshot::apply(Draft& draft) const {
  draft.keep_only(kept_);
  for (const Saved& saved : memory_)
    if (!saved.contents.is<Null>())
      set_initial_data(draft.edit(saved.position), saved.block, saved.extent, saved.contents);
}

}  // namespace clrepro
