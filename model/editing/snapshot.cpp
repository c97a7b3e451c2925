#include "model/editing/snapshot.h"

#include <algorithm>

#include "format/limits.h"
#include "model/api.h"
#include "model/editing/dependencies.h"

namespace clrepro {
namespace {

/// For each context, a queue that the application holds; one of the kept calls' own if there is one.
std::map<ObjectId, ObjectId> queues_by_context(const State& state, const std::vector<bool>& kept) {
  std::map<ObjectId, ObjectId> queues;
  for (const ObjectId id : state.held(ObjectType::queue)) {
    const Object& queue = *state.object(id);
    if (kept[*queue.made_at] || !queues.contains(queue.context)) queues[queue.context] = id;
  }
  return queues;
}

}  // namespace

Snapshot::Snapshot(const Trace& trace, std::size_t cut)
    : trace_(trace), cut_(cut), kept_(trace.steps.size()) {
  std::fill(kept_.begin() + static_cast<std::ptrdiff_t>(cut), kept_.end(), true);
  kept_ = with_needs(trace, std::move(kept_), Follow::objects);

  const State state = state_of(trace, StoredPointers::ignored, cut);
  addresses_ = state.addresses();
  queues_ = state.held(ObjectType::queue);
  const auto queues = queues_by_context(state, kept_);
  std::uint64_t block = unused_id(trace);
  for_each_call(trace, [&](std::size_t position, const Call& call) {
    const ObjectId id = call.result.id();
    const Memory* memory = position < cut ? state.memory(id) : nullptr;
    const auto extent = memory ? whole_extent(*memory) : std::nullopt;
    if (!extent || !state.object(id)->alive()) return;
    // Kernels may have stored a pointer to any allocation, so all are read.
    const bool may_be_reached = call.meaning() == Meaning::allocate && memory->size <= max_whole_size;
    const auto queue = queues.find(state.object(id)->context);
    if (queue != queues.end() && (kept_[position] || may_be_reached))
      memory_.push_back({id,
                         position,
                         queue->second,
                         *state.object(queue->second)->made_at,
                         ObjectId{block++},
                         *extent,
                         {}});
  });
}

bool Snapshot::replaces_commands() const {
  if (std::ranges::none_of(memory_, [&](const Saved& saved) { return kept_[saved.made_at]; })) return false;
  const auto writers = with_needs(trace_, kept_, Follow::data);
  bool found = false;
  for_each_call(trace_, [&](std::size_t position, const Call& call) {
    found |=
        writers[position] && !kept_[position] && call.row().is_command() && !restores_allocation(position);
  });
  return found;
}

/// Whether the call is a write just like the one that `apply` would put in its place.
bool Snapshot::restores_allocation(std::size_t position) const {
  const Call& call = *call_at(trace_, position);
  const auto* source = call.find(Role::source_pointer).get<Host>();
  return source && std::ranges::any_of(memory_, [&](const Saved& saved) {
           return saved.object == call.find(Role::destination_pointer).id() &&
                  (*source)->contents.data_size() == saved.extent.packed_size();
         });
}

Trace Snapshot::probe() const {
  const Api& api = api_of(trace_.metadata);
  Draft probe(trace_);
  for (std::size_t position = cut_; position < trace_.steps.size(); ++position) probe.drop(position);
  for (const ObjectId queue : queues_) probe.insert(cut_, api.finish(queue));
  for (const Saved& saved : memory_)
    probe.insert(cut_, api.read_all(probe.edit(saved.made_at), saved.queue, saved.block));
  Trace trace = probe.finish();
  trace.metadata.outcome = {};
  return trace;
}

void Snapshot::keep_what_is_pointed_to() {
  std::vector<const Saved*> unscanned;
  for (const Saved& saved : memory_)
    if (kept_[saved.made_at]) unscanned.push_back(&saved);
  while (!unscanned.empty()) {
    const Saved& saved = *unscanned.back();
    unscanned.pop_back();
    if (call_at(trace_, saved.made_at)->meaning() == Meaning::allocate) kept_[saved.queue_made_at] = true;
    const auto targets = addresses_.scan(saved.contents, trace_.store.get());
    for (const Saved& other : memory_) {
      if (!targets.contains(other.object) || kept_[other.made_at]) continue;
      kept_[other.made_at] = true;
      unscanned.push_back(&other);
    }
  }
  kept_ = with_needs(trace_, std::move(kept_), Follow::objects);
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
  keep_what_is_pointed_to();
  return true;
}

bool Snapshot::take_from(const ReadMemory& read) {
  for (Saved& saved : memory_) {
    const std::optional<std::string> bytes = read(saved.object);
    if (!bytes || bytes->size() != saved.extent.packed_size()) return false;
    saved.contents = trace_.store->put(*bytes);
  }
  keep_what_is_pointed_to();
  return true;
}

std::map<ObjectId, std::uint64_t> Snapshot::memory() const {
  std::map<ObjectId, std::uint64_t> sizes;
  for (const Saved& saved : memory_) sizes[saved.object] = saved.extent.packed_size();
  return sizes;
}

void Snapshot::apply(Draft& draft) const {
  const Api& api = api_of(trace_.metadata);
  draft.keep_only(kept_);
  for (const Saved& saved : memory_) {
    if (!kept_[saved.made_at] || saved.contents.is<Null>()) continue;
    const Host data({.block = saved.block, .extent = saved.extent, .contents = saved.contents});
    if (auto write = api.set_contents(draft.edit(saved.made_at), saved.queue, data)) {
      write->thread = thread_of(*trace_.steps[cut_]);
      draft.insert(cut_, std::move(*write));
    }
  }
}

}  // namespace clrepro
