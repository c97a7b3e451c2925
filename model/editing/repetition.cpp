#include "model/editing/repetition.h"

#include <algorithm>
#include <optional>
#include <unordered_map>

#include "model/editing/dependencies.h"

namespace clrepro {
namespace {

constexpr std::size_t longest_period = 128;
constexpr std::size_t fewest_rounds = 4;
constexpr std::size_t fewest_steps = 32;
/// Buffers that swap places make a round of a loop from several of a repetition.
constexpr std::size_t most_rounds_in_one = 3;

bool is_long(const Repetition& repetition) {
  return repetition.rounds >= fewest_rounds && repetition.rounds * repetition.period >= fewest_steps;
}

std::uint64_t shape_of(const Step& step) {
  std::uint64_t hash = step.index();
  const auto add = [&](std::uint64_t number) { hash = (hash ^ number) * 0x9e3779b97f4a7c15 + 1; };
  add(static_cast<std::uint64_t>(thread_of(step)));
  if (const auto* call = std::get_if<Call>(&step)) {
    add(static_cast<std::uint64_t>(call->function));
    add(call->find(Role::index).number());
    add(call->status.has_value() ? 1 : 0);
    for (const Value& arg : call->args) add(arg.index() + 16 * arg.items().size());
  }
  return hash;
}

void rename_in(Value& value, const std::function<ObjectId(ObjectId)>& rename) {
  if (auto* handle = value.get<Handle>()) {
    handle->id = rename(handle->id);
  } else if (const auto* host = value.get<Host>()) {
    HostRange range = **host;
    range.block = rename(range.block);
    value = Host(std::move(range));
  } else if (auto* list = value.get<List>()) {
    for (Value& item : *list) rename_in(item, rename);
  }
}

/// Whether the call means the same each time that it is made.
bool can_repeat(const Call& call) {
  const Meaning meaning = call.meaning();
  return call.status && !call.open && !call.find(Kind::callback).is<Callback>() &&
         meaning != Meaning::allocate && meaning != Meaning::free && meaning != Meaning::make_user_event &&
         meaning != Meaning::list_devices;
}

class LoopFinder {
 public:
  LoopFinder(const Trace& trace, const std::vector<std::size_t>& apart)
      : trace_(trace), is_apart_(trace.steps.size()) {
    std::size_t depth = 0;
    for (std::size_t position = 0; position < trace.steps.size(); ++position) {
      const Step& step = *trace.steps[position];
      const Call* call = std::get_if<Call>(&step);
      is_apart_[position] = depth > 0 || !call || !can_repeat(*call);
      if (std::holds_alternative<CallbackBegin>(step) || (call && call->open)) ++depth;
      if (depth > 0 && (std::holds_alternative<CallEnd>(step) || std::holds_alternative<CallbackEnd>(step)))
        --depth;
      for_each_value(step, [&](const Value& value) {
        if (value.id() != ObjectId{})
          mentions_.try_emplace(value.id(), Mentions{position, position}).first->second.last = position;
      });
    }
    for (const std::size_t position : apart) is_apart_.at(position) = true;
  }

  void add_loops_in(const Repetition& repetition, std::vector<Loop>& loops) const {
    const auto aligned = align(repetition);
    if (!aligned) return;
    for (std::size_t round = 0; round < aligned->rounds;) {
      Loop loop{{aligned->at(round), aligned->period, 1}, {}};
      const auto calls = round_at(loop.first, loop.period, &loop.locals);
      while (calls && round + loop.rounds < aligned->rounds && round_at(loop.end(), loop.period) == calls)
        ++loop.rounds;
      round += loop.rounds;
      if (is_long(loop)) loops.push_back(std::move(loop));
    }
  }

 private:
  struct Mentions {
    std::size_t first = 0;
    std::size_t last = 0;
  };

  /// The start and the period with which a sample of two neighbouring rounds is alike.
  std::optional<Repetition> align(const Repetition& repetition) const {
    for (std::size_t multiple = 1; multiple <= most_rounds_in_one; ++multiple)
      for (std::size_t shift = 0; shift < repetition.period; ++shift) {
        const std::size_t first = repetition.first + shift;
        const std::size_t period = multiple * repetition.period;
        const Repetition tried{first, period, (repetition.end() - first) / period};
        if (!is_long(tried)) continue;
        for (const std::size_t round : {tried.rounds / 4, tried.rounds / 2, tried.rounds * 3 / 4})
          if (const auto calls = round_at(tried.at(round), period);
              calls && calls == round_at(tried.at(round - 1), period))
            return tried;
      }
    return std::nullopt;
  }

  /// The calls of a round, with what it alone mentions numbered in order. Nothing if it cannot be repeated.
  std::optional<std::vector<Call>> round_at(std::size_t first, std::size_t period,
                                            std::unordered_set<ObjectId>* locals = nullptr) const {
    std::unordered_map<ObjectId, ObjectId> numbers;
    bool repeats = true;
    const auto number = [&](ObjectId id) {
      if (id == ObjectId{} || mentions_.at(id).first < first) return id;
      repeats = repeats && mentions_.at(id).last < first + period;
      if (locals) locals->insert(id);
      return numbers.try_emplace(id, ObjectId{~numbers.size()}).first->second;
    };
    std::vector<Call> calls;
    for (std::size_t position = first; position < first + period; ++position) {
      if (is_apart_[position]) return std::nullopt;
      Call& call = calls.emplace_back(*call_at(trace_, position));
      // What outlives a round must leave it with the references that it had.
      for (const Access access : {Access::retains, Access::releases})
        if (const ObjectId id = object_of(call, access); id != ObjectId{} && number(id) == id)
          return std::nullopt;
      rename_ids(call, number);
      forget_evidence(call);
    }
    return repeats ? std::optional(std::move(calls)) : std::nullopt;
  }

  /// What a replay does not use. The address of lent memory gives its alignment.
  static void forget_evidence(Call& call) {
    call.index = 0;
    const auto forget_address = [&](Value& value) {
      if (!value.is<Host>() || call.row().made == ObjectType::memory) return;
      HostRange range = **value.get<Host>();
      range.address = 0;
      value = Host(std::move(range));
    };
    std::ranges::for_each(call.args, forget_address);
    forget_address(call.result);
  }

  const Trace& trace_;
  std::vector<bool> is_apart_;
  std::unordered_map<ObjectId, Mentions> mentions_;
};

}  // namespace

std::vector<Repetition> find_repetitions(const Trace& trace) {
  std::vector<std::uint64_t> shapes;
  shapes.reserve(trace.steps.size());
  for (const auto& step : trace.steps) shapes.push_back(shape_of(*step));
  std::vector<Repetition> found;
  for (std::size_t first = 0; first + fewest_steps <= shapes.size();) {
    Repetition best{first, 1, 0};
    for (std::size_t period = 1; period <= longest_period && first + period < shapes.size(); ++period) {
      // A multiple of a period gives the same run again.
      if (best.rounds > 0 && period % best.period == 0 && first + period < best.end()) continue;
      std::size_t end = first + period;
      while (end < shapes.size() && shapes[end] == shapes[end - period]) ++end;
      if (const Repetition tried{first, period, (end - first) / period};
          is_long(tried) && tried.end() > best.end())
        best = tried;
    }
    first = std::max(first + 1, best.end());
    if (best.rounds > 0) found.push_back(best);
  }
  return found;
}

std::vector<Loop> find_loops(const Trace& trace, const std::vector<std::size_t>& apart) {
  std::vector<Loop> loops;
  const std::vector<Repetition> repetitions = find_repetitions(trace);
  if (repetitions.empty()) return loops;
  const LoopFinder finder(trace, apart);
  for (const Repetition& repetition : repetitions) finder.add_loops_in(repetition, loops);
  return loops;
}

Trace with_one_round(const Trace& trace, std::vector<Loop>& loops) {
  Trace shorter{trace.metadata, {}, trace.store};
  std::size_t next = 0;
  const auto keep_until = [&](std::size_t end) {
    for (; next < end; ++next) shorter.steps.push_back(trace.steps[next]);
  };
  for (Loop& loop : loops) {
    keep_until(loop.at(1));
    next = loop.end();
    loop.first = shorter.steps.size() - loop.period;
  }
  keep_until(trace.steps.size());
  return shorter;
}

void rename_ids(Call& call, const std::function<ObjectId(ObjectId)>& rename) {
  for (Value& arg : call.args) rename_in(arg, rename);
  rename_in(call.result, rename);
}

}  // namespace clrepro
