#include "model/editing/dependencies.h"

#include <algorithm>
#include <unordered_set>

#include "model/programs/kernel_sources.h"

namespace clrepro {
namespace {

bool is_output(const Param& param) {
  return param.kind == Kind::makes || param.kind == Kind::makes_many || param.kind == Kind::callback;
}

void add_ids(const Value& value, std::vector<ObjectId>& ids) {
  for_each_value(value, [&](const Value& part) {
    if (part.id() != ObjectId{}) ids.push_back(part.id());
  });
}

/// Takes from the back of a list that is sorted by position all that belongs to one position.
template <class Item>
void take_at(std::size_t position, std::vector<std::pair<std::size_t, Item>>& list,
             std::vector<Item>& taken) {
  taken.clear();
  for (; !list.empty() && list.back().first == position; list.pop_back()) taken.push_back(list.back().second);
}

/// `const` alone can be cast away.
bool only_reads(const State& state, const Call& call, const MemoryUse& use, KernelSources& sources) {
  const Kernel* kernel = call.meaning() == Meaning::launch ? state.kernel_of(call) : nullptr;
  const KernelSources::Definition* definition = kernel ? sources.find(state, *kernel) : nullptr;
  if (!definition || !definition->guess.empty() || use.way != MemoryUse::Way::argument ||
      use.argument >= definition->parameters.size() ||
      kernel->arguments.at(use.argument).value.id() != use.object)
    return false;
  const source::Accesses& accesses = definition->accesses[use.argument];
  return definition->parameters[use.argument].constant && !accesses.writes && !accesses.escapes;
}

/// Walks a trace from its end, and keeps the steps that those already kept need.
class Slicer {
 public:
  Slicer(const Trace& trace, std::vector<bool>& kept, Follow follow)
      : trace_(trace), kept_(kept), follow_data_(follow != Follow::objects) {
    KernelSources sources(*trace.store);
    std::size_t queues = 0;
    state_ = fold(
        trace, StoredPointers::followed, [&](std::size_t position, const Call& call, const State& before) {
          queues += call.row().made == ObjectType::queue ? 1 : 0;
          for (const MemoryUse& use : before.uses(call))
            all_uses_.emplace_back(position,
                                   Use{use.object, use.writes && !(follow == Follow::changes &&
                                                                   only_reads(before, call, use, sources))});
          if (const Kernel* kernel = call.meaning() == Meaning::launch ? before.kernel_of(call) : nullptr)
            for (const auto* values : {&kernel->arguments, &kernel->settings})
              for (const auto& [index, argument] : *values)
                all_setters_.emplace_back(position, argument.set_at);
        });
    waits_order_commands_ = queues > 1;
  }

  void run() {
    for (std::size_t position = trace_.steps.size(); position-- > 0;) {
      take_at(position, all_setters_, setters_);
      take_at(position, all_uses_, uses_);
      if (kept_[position] || is_needed(*trace_.steps[position])) keep(position);
    }
    // A user event is set after the commands that wait for it.
    for_each_call(trace_, [&](std::size_t position, const Call& call) {
      if (const auto set = call.as<Meaning::set_user_event>();
          set && needed_.contains(set[Role::subject_event].id()))
        kept_[position] = true;
    });
  }

 private:
  struct Use {
    ObjectId object{};
    bool writes = false;
  };

  bool holds_needed_data(ObjectId id) const { return data_.contains(state_.storage(id)); }

  bool is_needed(const Step& step) const {
    if (const auto* write = std::get_if<HostWrite>(&step))
      return follow_data_ &&
             (needed_.contains(write->range->block) || holds_needed_data(write->range->block));
    const auto* call = std::get_if<Call>(&step);
    if (!call || call->failed()) return false;
    const Function& row = call->row();
    if (row.trait != Trait::query && (follow_data_ || !row.is_command()))
      for (const ObjectId made : made_by(step))
        if (needed_.contains(made)) return true;
    if (row.made == ObjectType::mapping && needed_.contains(call->result.id())) return true;
    const bool sets_up_kernel =
        row.meaning == Meaning::set_argument || row.meaning == Meaning::set_launch_setting;
    if (!sets_up_kernel && needed_.contains(object_of(*call, Access::changes))) return true;
    if (!follow_data_) return false;
    if (waits_order_commands_ && !data_.empty() && (call->blocks() || row.trait == Trait::barrier))
      return true;
    // A map of an allocation makes no object that its unmap could name.
    if (row.meaning == Meaning::map || row.meaning == Meaning::unmap)
      if (!row.has(Role::memory) && holds_needed_data(call->find(Role::pointer).id())) return true;
    return row.is_command() && std::ranges::any_of(uses_, [&](const Use& use) {
             return use.writes && holds_needed_data(use.object);
           });
  }

  void keep(std::size_t position) {
    kept_[position] = true;
    for (const std::size_t setter : setters_) kept_[setter] = true;
    for (const Use& use : uses_) {
      needed_.insert(use.object);
      if (follow_data_) data_.insert(state_.storage(use.object));
    }
    for (const ObjectId used : used_by(*trace_.steps[position])) {
      needed_.insert(used);
      if (follow_data_ && state_.memory(used)) data_.insert(state_.storage(used));
    }
  }

  const Trace& trace_;
  State state_;
  std::vector<bool>& kept_;
  const bool follow_data_;
  bool waits_order_commands_ = false;
  std::vector<std::pair<std::size_t, std::size_t>> all_setters_;
  std::vector<std::pair<std::size_t, Use>> all_uses_;
  std::vector<std::size_t> setters_;  ///< of the step at hand, like the next
  std::vector<Use> uses_;
  std::unordered_set<ObjectId> needed_;
  std::unordered_set<ObjectId> data_;  ///< storage whose contents are needed
};

}  // namespace

std::vector<ObjectId> made_by(const Step& step) {
  std::vector<ObjectId> ids;
  if (const auto* call = std::get_if<Call>(&step)) {
    add_ids(call->result, ids);
    const auto params = call->row().params;
    for (std::size_t i = 0; i < params.size(); ++i)
      if (is_output(params[i])) add_ids(call->args[i], ids);
  }
  return ids;
}

std::vector<ObjectId> used_by(const Step& step) {
  std::vector<ObjectId> ids;
  if (const auto* call = std::get_if<Call>(&step)) {
    const auto params = call->row().params;
    for (std::size_t i = 0; i < params.size(); ++i)
      if (!is_output(params[i])) add_ids(call->args[i], ids);
  } else if (const auto* begin = std::get_if<CallbackBegin>(&step)) {
    ids.push_back(begin->callback);
  } else {
    for_each_value(step, [&](const Value& value) {
      if (value.is<Host>()) ids.push_back(value.id());
    });
  }
  return ids;
}

ObjectId object_of(const Call& call, Access access) {
  const auto params = call.row().params;
  for (std::size_t i = 0; i < params.size(); ++i)
    if (params[i].kind == Kind::handle && params[i].access == access) return call.args[i].id();
  return {};
}

std::uint64_t unused_id(const Trace& trace) {
  ObjectId last{};
  for (const Device& device : trace.metadata.devices) last = std::max({last, device.platform, device.device});
  for (const auto& step : trace.steps)
    for_each_value(*step, [&](const Value& value) { last = std::max(last, value.id()); });
  return static_cast<std::uint64_t>(last) + 1;
}

std::vector<bool> with_needs(const Trace& trace, std::vector<bool> kept, Follow follow) {
  Slicer(trace, kept, follow).run();
  return kept;
}

}  // namespace clrepro
