#include "minimizer/folding.h"

#include <algorithm>
#include <unordered_map>

#include "model/editing/dependencies.h"
#include "model/editing/draft.h"

namespace clrepro {
namespace {

/// A draft keeps the numbers of calls, so those of a loop's round get this one plus the loop's.
constexpr std::uint64_t first_mark = std::uint64_t{1} << 62;

std::optional<std::size_t> loop_of(const Step& step) {
  const auto* call = std::get_if<Call>(&step);
  return call && call->index >= first_mark ? std::optional(call->index - first_mark) : std::nullopt;
}

/// Keeps the outcome pointing at its calls while steps come and go around them.
class MarkedCalls {
 public:
  explicit MarkedCalls(const Trace& trace)
      : call_(step_of(trace, trace.metadata.outcome.call)),
        launch_(step_of(trace, trace.metadata.outcome.launch)) {}

  void find_in(Trace& trace) const {
    std::uint64_t number = 0;
    for_each_call(trace, [&](std::size_t position, const Call&) {
      if (trace.steps[position] == call_) trace.metadata.outcome.call = number;
      if (trace.steps[position] == launch_) trace.metadata.outcome.launch = number;
      ++number;
    });
  }

 private:
  static std::shared_ptr<const Step> step_of(const Trace& trace, std::optional<std::uint64_t> number) {
    const auto position = position_of_call(trace, number);
    return position ? trace.steps[*position] : nullptr;
  }

  std::shared_ptr<const Step> call_;
  std::shared_ptr<const Step> launch_;
};

}  // namespace

Folding::Folding(Trace& trace) {
  std::vector<std::size_t> guilty;
  for (const auto number : {trace.metadata.outcome.call, trace.metadata.outcome.launch})
    if (const auto position = position_of_call(trace, number)) guilty.push_back(*position);
  loops_ = find_loops(trace, guilty);
  if (loops_.empty()) return;
  const MarkedCalls marked(trace);
  trace = with_one_round(trace, loops_);
  marked.find_in(trace);
  for (std::size_t loop = 0; loop < loops_.size(); ++loop)
    for (std::size_t position = loops_[loop].first; position < loops_[loop].at(1); ++position) {
      Call call = *call_at(trace, position);
      call.index = first_mark + loop;
      trace.steps[position] = std::make_shared<const Step>(std::move(call));
    }
}

Trace Folding::unfold(Trace edited) const {
  if (loops_.empty()) return edited;
  const MarkedCalls marked(edited);
  std::uint64_t next_id = unused_id(edited);
  Trace trace{edited.metadata, {}, edited.store};
  for (auto step = edited.steps.begin(); step != edited.steps.end();) {
    const auto number = loop_of(**step);
    if (!number) {
      trace.steps.push_back(*step++);
      continue;
    }
    const Loop& loop = loops_.at(*number);
    const auto end =
        std::find_if(step, edited.steps.end(), [&](const auto& other) { return loop_of(*other) != number; });
    for (std::size_t round = 0; round < loop.rounds; ++round) {
      std::unordered_map<ObjectId, ObjectId> fresh;
      for (const ObjectId local : loop.locals) fresh[local] = round == 0 ? local : ObjectId{next_id++};
      for (auto next = step; next != end; ++next) {
        Call call = std::get<Call>(**next);
        rename_ids(call, [&](ObjectId id) { return fresh.contains(id) ? fresh[id] : id; });
        call.index = trace.steps.size();
        trace.append(std::move(call));
      }
    }
    step = end;
  }
  marked.find_in(trace);
  return trace;
}

}  // namespace clrepro
