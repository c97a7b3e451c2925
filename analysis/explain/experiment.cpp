#include "analysis/explain/experiment.h"

#include <set>

#include "model/api.h"
#include "model/editing/dependencies.h"
#include "model/editing/draft.h"
#include "model/editing/snapshot.h"
#include "model/state/completion_tracker.h"
#include "replay/same_failure.h"

namespace clrepro {
namespace {

/// Of the output that one replay reads back in the search for a wrong launch.
constexpr std::uint64_t most_probed_bytes = std::uint64_t{256} << 20;

bool is_launch(const Call& call) {
  return (call.meaning() == Meaning::launch) && call.row().trait == Trait::launch;
}

/// A launch, and the memory that it may write.
struct ProbedLaunch {
  std::size_t position = 0;
  std::set<std::size_t> outputs;  ///< the positions of the calls that made it
};

/// The launches among `kept` that the host could wait for at once.
std::vector<ProbedLaunch> launches_with_outputs(const Trace& trace, const std::vector<bool>& kept) {
  std::vector<ProbedLaunch> launches;

  CompletionTracker tracker;
  fold(trace, StoredPointers::followed, [&](std::size_t position, const Call& call, const State& state) {
    tracker.enter(call);
    if (!kept[position] || !is_launch(call) || call.failed() ||
        !Completion::gates(tracker.completion().end_of_queue(call.find(Role::queue).id())).empty())
      return;
    ProbedLaunch& launch = launches.emplace_back(ProbedLaunch{position});
    for (const MemoryUse& use : state.uses(call)) {
      const ObjectId root = state.memory(use.object)->root;
      if (use.writes && whole_extent(*state.memory(root)))
        launch.outputs.insert(*state.object(root)->made_at);
    }
  });
  return launches;
}

/// Waits for the launch and reads its outputs, into blocks from `next_block` on. Returns their size.
std::uint64_t read_outputs(Draft& draft, const ProbedLaunch& launch, std::uint64_t& next_block) {
  Call& call = draft.edit(launch.position);
  const Api& api = api_of(call);
  const ObjectId queue = call.find(Role::queue).id();
  call.status = 0;
  call.open = false;
  const auto add = [&](Call added) {
    added.thread = call.thread;
    draft.insert(launch.position + 1, std::move(added));
  };
  add(api.finish(queue));
  std::uint64_t bytes = 0;
  for (const std::size_t position : launch.outputs) {
    Call& creation = draft.edit(position);
    add(api.read_all(creation, queue, ObjectId{next_block++}));
    bytes += api.shape_of(creation).size;
  }
  return bytes;
}

/// With no outcome.
Trace finish_after(Draft& draft, const Trace& base, std::size_t last) {
  for (std::size_t position = last + 1; position < base.steps.size(); ++position) draft.drop(position);
  Trace trace = draft.finish();
  trace.metadata.outcome = {};
  return trace;
}

}  // namespace

RunFiles Experiments::files_for(const Trace& variant) const {
  RunFiles made = files;
  made.trace = folder_.path() / "variant.cltrace";
  made.data.push_back(files.trace);
  save_trace(variant, made.trace, Writer::Chunks::only_in_memory);
  return made;
}

Trace Experiments::chain_to(std::size_t launch) const {
  Trace healthy = trace;
  healthy.metadata.outcome = {};
  std::vector<bool> kept(trace.steps.size());
  kept[launch] = true;
  Draft draft(healthy);
  draft.keep_only(with_needs(healthy, std::move(kept), Follow::data));
  std::uint64_t block = unused_id(trace);
  read_outputs(draft, {launch}, block);
  return draft.finish();
}

std::optional<std::uint64_t> Experiments::first_differing_launch(std::size_t end) const {
  std::vector<bool> kept(trace.steps.size());
  kept[end] = true;
  kept = with_needs(trace, std::move(kept), Follow::data);
  kept[end] = false;
  const std::vector<ProbedLaunch> launches = launches_with_outputs(trace, kept);

  std::uint64_t block = unused_id(trace);
  for (auto next = launches.begin(); next != launches.end();) {
    Draft draft(trace);
    for (std::uint64_t bytes = 0; next != launches.end() && bytes < most_probed_bytes; ++next)
      bytes += read_outputs(draft, *next, block);
    const Trace probe = finish_after(draft, trace, std::prev(next)->position);
    const Outcome outcome = run(probe).outcome;
    if (outcome.kind() == OutcomeKind::ok) continue;
    if (outcome.kind() != OutcomeKind::wrong_result) break;
    // A call that was kept still has its number in the whole trace.
    for (std::size_t position = position_of_call(probe, outcome.call).value_or(0); position > 0; --position)
      if (const Call* call = call_at(probe, position); call && is_launch(*call)) return call->index;
  }
  return std::nullopt;
}

void Experiments::name_guilty_launch(Outcome& outcome) const {
  if (outcome.launch || !outcome.call || !may_come_late(outcome) || trace.metadata.totals.launches == 0)
    return;
  if (outcome.kind() == OutcomeKind::wrong_result) {
    if (const auto read = position_of_call(trace, outcome.call))
      outcome.launch = first_differing_launch(*read);
  } else {
    RunOptions stepwise = options;
    stepwise.finish_each = true;
    const Outcome found = run(files, stepwise).outcome;
    if (found.kind() == outcome.kind()) outcome.launch = found.launch;
  }
}

std::optional<Trace> Experiments::observe(const Trace& probe) const {
  RunFiles observing = files_for(probe);
  observing.observed = folder_.path() / "observed.cltrace";
  RunOptions plain = options;
  plain.reference.clear();
  plain.guard = false;
  if (run(observing, plain).outcome.kind() != OutcomeKind::ok) return std::nullopt;
  return load_trace(observing.observed);
}

std::optional<Trace> Experiments::isolate(std::uint64_t launch) const {
  const auto position = position_of_call(trace, launch);
  if (!position || !is_launch(*call_at(trace, *position))) return std::nullopt;
  // The draft of a crash would get a wait added behind the launch.
  Trace healthy = trace;
  healthy.metadata.outcome = {};
  Draft cutting(healthy);
  cutting.edit(*position).open = false;
  const Trace beginning = finish_after(cutting, healthy, *position);

  Snapshot snapshot(beginning, beginning.steps.size() - 1);
  if (!snapshot.take([&](const Trace& probe, std::uint64_t) { return observe(probe); })) return std::nullopt;
  Draft loading(beginning);
  snapshot.apply(loading);
  return with_outputs_read(loading.finish());
}

std::optional<Trace> with_outputs_read(const Trace& alone) {
  const auto launches = launches_with_outputs(alone, std::vector<bool>(alone.steps.size(), true));
  if (launches.size() != 1) return std::nullopt;
  Draft reading(alone);
  std::uint64_t block = unused_id(alone);
  read_outputs(reading, launches.front(), block);
  return reading.finish();
}

Trace Experiments::without_launches() const {
  Draft draft(trace);
  for_each_call(trace, [&](std::size_t position, const Call& call) {
    if (call.row().trait == Trait::launch) draft.drop(position);
  });
  return draft.finish();
}

}  // namespace clrepro
