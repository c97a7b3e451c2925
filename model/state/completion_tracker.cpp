#include "model/state/completion_tracker.h"

#include "model/api.h"

namespace clrepro {
ObjectId CompletionTracker::queue_of(const Call& call) const {
  if (const ObjectId queue = first_id(call.find(Role::queue)); queue != ObjectId{}) return queue;
  const auto owner = owners_.find(call.find(Role::command_buffer).id());
  return owner == owners_.end() ? ObjectId{} : owner->second;
}

Completion::Point CompletionTracker::enter(const Call& call, std::span<const Completion::Ticket> tickets) {
  if (call.failed()) return nullptr;
  const Function& row = call.row();
  if (row.is_command()) {
    Completion::Point end = completion_.enqueue(queue_of(call), row.trait, ids_of(call.find(Role::wait_list)),
                                                call.find(Role::event).id(), tickets);
    return end && call.blocks() ? end : nullptr;
  }
  if (row.trait == Trait::wait)
    return row.find(Role::queue) ? completion_.end_of_queue(queue_of(call))
                                 : completion_.end_of_events(ids_of(call.find(Role::wait_list)));
  if (row.trait == Trait::query) {
    const auto event = details_of(call).polled_event;
    return event ? completion_.end_of_events({&*event, 1}) : nullptr;
  }
  if (row.made == ObjectType::queue)
    completion_.add_queue(call.result.id(), details_of(call).makes_unordered_queue);
  else if (row.made == ObjectType::command_buffer)
    owners_[call.result.id()] = queue_of(call);
  else if (row.meaning == Meaning::make_user_event)
    completion_.add_user_event(call.result.id());
  else if (const auto set = call.as<Meaning::set_user_event>())
    completion_.set_user_event(set[Role::subject_event].id());
  else if (const auto watch = call.as<Meaning::watch_event>())
    owners_[call.find(Kind::callback).id()] = watch[Role::subject_event].id();
  return nullptr;
}

Completion::Point CompletionTracker::enter(const CallbackBegin& begin) {
  const auto owner = owners_.extract(begin.callback);
  return owner && begin.status == 0 ? completion_.end_of_events({&owner.mapped(), 1}) : nullptr;
}

}  // namespace clrepro
