#include "analysis/explain/cuda/snapshots.h"

namespace clrepro::cuda {
namespace {

std::vector<MemoryRequest> requests_of(const Isolation& isolation, std::uint64_t before_call) {
  std::vector<MemoryRequest> requests;
  for (const Host& range : isolation.unread())
    requests.push_back({before_call, range->block, range->offset, range->extent.width});
  return requests;
}

bool reads_integers(const Call& launch) {
  return std::ranges::any_of(tensors_of(launch), [](const Tensor& tensor) {
    const ElementType type = element_of(tensor);
    return !tensor.is_new && type.size >= 4 && type.sort == ElementType::Sort::signed_integer;
  });
}

/// The positions of the launches since the last wait that succeeded. None if they are on several streams,
/// where the waits for their memory could hide a race.
std::set<std::size_t> last_launches(const Trace& trace) {
  std::set<std::size_t> positions;
  std::set<ObjectId> streams;
  for (std::size_t position = trace.steps.size(); position-- > 0;) {
    const Call* const call = call_at(trace, position);
    if (!call || call->failed()) continue;
    if (call->row().trait == Trait::wait && !call->row().has(Role::subject_event)) break;
    if (call->row().is_command()) streams.insert(call->find(Role::queue).id());
    if (call->meaning() == Meaning::launch) positions.insert(position);
  }
  return streams.size() == 1 ? positions : std::set<std::size_t>();
}

}  // namespace

std::vector<MemoryRequest> Snapshots::ask_for_suspects() {
  constexpr std::size_t most_suspects = 32;
  std::uint64_t room = std::uint64_t{1} << 30;
  const std::set<std::size_t> launches = last_launches(inquiry_.trace);
  std::vector<MemoryRequest> all;
  fold(inquiry_.trace, StoredPointers::ignored,
       [&](std::size_t position, const Call& call, const State& state) {
         if (begun_.size() == most_suspects || !launches.contains(position) || !reads_integers(call)) return;
         Isolation isolation(inquiry_.trace, position, state);
         const std::vector<MemoryRequest> requests = requests_of(isolation, call.index);
         std::uint64_t bytes = 0;
         for (const MemoryRequest& request : requests) bytes += request.size;
         if (bytes > room) return;
         room -= bytes;
         all.insert(all.end(), requests.begin(), requests.end());
         begun_.emplace(position, std::move(isolation));
       });
  return all;
}

bool Snapshots::take_memory(Isolation& isolation, const Run& run, std::uint64_t before_call) const {
  std::vector<Value> contents;
  for (const Host& range : isolation.unread()) {
    const auto seen = std::ranges::find_if(run.memory, [&](const SeenMemory& one) {
      return one.call == before_call && one.object == range->block;
    });
    if (seen == run.memory.end() || seen->bytes.size() != range->extent.width) return false;
    contents.push_back(inquiry_.trace.store->put(seen->bytes));
  }
  isolation.take(contents);
  return true;
}

void Snapshots::take_answers(const Run& run) {
  const auto guilty = position_of_call(inquiry_.trace, run.outcome.launch);
  std::erase_if(begun_, [&](const auto& entry) { return entry.first != guilty; });
  if (!begun_.empty()) take_memory(begun_.begin()->second, run, run.outcome.launch.value());
}

std::optional<Trace> Snapshots::isolate(std::size_t launch) {
  if (const auto known = isolated_.find(launch); known != isolated_.end()) return known->second;
  Isolation& isolation = begun_.try_emplace(launch, inquiry_.trace, launch).first->second;
  while (!isolation.unread().empty()) {
    const RunOptions options{.place = inquiry_.options.place,
                             .memory = requests_of(isolation, MemoryRequest::at_end)};
    Trace before = before_launch(inquiry_.trace, launch);
    before.metadata.outcome = {};
    if (!take_memory(isolation, inquiry_.run(inquiry_.files_for(before), options), MemoryRequest::at_end))
      return std::nullopt;
  }
  Draft alone(inquiry_.trace);
  isolation.apply(alone, Isolation::Allocations::all_alive);
  return isolated_[launch] = alone.finish();
}

}  // namespace clrepro::cuda
