#include "model/state/happens_before.h"

#include <algorithm>

#include "model/api.h"

namespace clrepro {
namespace {

/// With more commands than this under way side by side, all so far count as ended.
constexpr std::size_t most_chains = 256;

void raise_to(std::vector<std::uint64_t>& clock, const std::vector<std::uint64_t>& other) {
  clock.resize(std::max(clock.size(), other.size()));
  for (std::size_t i = 0; i < other.size(); ++i) clock[i] = std::max(clock[i], other[i]);
}

}  // namespace

void HappensBefore::join(Moment& moment, const Moment& earlier) const {
  raise_to(moment.clock, earlier.clock);
  for (const ObjectId gate : earlier.gates)
    if (std::ranges::count(moment.gates, gate) == 0) moment.gates.push_back(gate);
  for (const ObjectId gate : moment.gates)
    if (const auto set = set_at_.find(gate); set != set_at_.end()) raise_to(moment.clock, set->second);
  std::erase_if(moment.gates, [&](ObjectId gate) { return set_at_.contains(gate); });
}

HappensBefore::Moment HappensBefore::end_of_events(const std::vector<ObjectId>& events) const {
  Moment moment;
  for (const ObjectId event : events)
    if (const auto found = events_.find(event); found != events_.end()) join(moment, found->second);
  return moment;
}

void HappensBefore::learn(const Moment& reached) { raise_to(known_, reached.clock); }

HappensBefore::Place HappensBefore::next_place() {
  if (ends_.size() == most_chains) known_ = known_before_last_ = ends_;
  std::size_t chain = 0;
  while (chain < ends_.size() && !precedes_last({chain, ends_[chain]})) ++chain;
  if (chain == ends_.size()) ends_.push_back(0);
  last_.clock.resize(std::max(last_.clock.size(), chain + 1));
  return {chain, last_.clock[chain] = ++ends_[chain]};
}

std::optional<HappensBefore::Place> HappensBefore::enqueue(const Call& call) {
  const ObjectId named = first_id(call.find(Role::queue));
  Queue& queue = queues_[named != ObjectId{} ? named : owners_[call.find(Role::command_buffer).id()]];
  const Trait trait = call.row().trait;
  const std::vector<ObjectId> awaited = ids_of(call.find(Role::wait_list));
  const bool after_all =
      !queue.out_of_order || (awaited.empty() && (trait == Trait::marker || trait == Trait::barrier));
  last_ = end_of_events(awaited);
  join(last_, after_all ? queue.all : queue.barrier);
  const Place place = next_place();
  join(queue.all, last_);
  if (trait == Trait::barrier) queue.barrier = last_;
  if (const ObjectId event = call.find(Role::event).id(); event != ObjectId{}) events_[event] = last_;
  if (call.blocks()) learn(last_);
  return last_.gates.empty() ? std::optional(place) : std::nullopt;
}

std::optional<HappensBefore::Place> HappensBefore::enter(const Call& call) {
  const Function& row = call.row();
  known_before_last_ = known_;
  // A wait that reports a dead command has waited all the same.
  if (row.trait == Trait::wait)
    learn(row.has(Role::queue) ? queues_[call.find(Role::queue).id()].all
                               : end_of_events(ids_of(call.find(Role::wait_list))));
  if (call.failed()) return std::nullopt;
  if (row.is_command()) return enqueue(call);
  if (row.trait == Trait::query) {
    if (const auto event = details_of(call).ended_event) learn(end_of_events({*event}));
  } else if (row.made == ObjectType::queue) {
    queues_[call.result.id()].out_of_order = details_of(call).makes_unordered_queue;
  } else if (row.made == ObjectType::command_buffer) {
    owners_[call.result.id()] = first_id(call.find(Role::queue));
  } else if (row.meaning == Meaning::make_user_event) {
    events_[call.result.id()].gates = {call.result.id()};
  } else if (const auto set = call.as<Meaning::set_user_event>()) {
    set_at_[set[Role::subject_event].id()] = known_;
  } else if (const auto watch = call.as<Meaning::watch_event>()) {
    owners_[call.find(Kind::callback).id()] = watch[Role::subject_event].id();
  }
  return std::nullopt;
}

void HappensBefore::enter(const CallbackBegin& begin) {
  if (const auto owner = owners_.extract(begin.callback); owner && begin.status <= 0)
    learn(end_of_events({owner.mapped()}));
}

}  // namespace clrepro
