#include "model/ordering.h"

#include <cstring>

#include "format/opencl/opencl.h"

namespace clrepro {
namespace {

std::vector<ObjectId> ids_of(const Value& list) {
  std::vector<ObjectId> ids;
  for (const Value& item : list.items()) ids.push_back(item.id());
  return ids;
}

}  // namespace

ObjectId Ordering::queue_of(const Call& call) const {
  const Value& queue = call.arg(Role::queue);
  if (!queue.items().empty()) return queue.items().front().id();
  if (queue.is<Handle>()) return queue.id();
  const auto owner = owners_.find(call.arg("command_buffer").id());
  return owner == owners_.end() ? ObjectId{} : owner->second;
}

Completion::Point Ordering::enter(const Call& call, std::span<const Completion::Ticket> tickets) {
  if (call.failed()) return nullptr;
  const Function& row = call.row();
  if (row.is_command()) {
    Completion::Point end = completion_.enqueue(queue_of(call), row.trait, ids_of(call.arg(Role::wait_list)),
                                                call.arg(Role::event).id(), tickets);
    return end && call.blocks() ? end : nullptr;
  }
  if (row.trait == Trait::wait)
    return row.find(Role::queue) ? completion_.end_of_queue(queue_of(call))
                                 : completion_.end_of_events(ids_of(call.arg(Role::wait_list)));
  if (const auto event = polled_event(call)) return completion_.end_of_events({&*event, 1});

  if (row.made == ObjectType::queue)
    completion_.add_queue(call.result.id(),
                          (queue_flags(call) & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE) != 0);
  else if (row.made == ObjectType::command_buffer)
    owners_[call.result.id()] = queue_of(call);
  else if (call.function == FunctionId::clCreateUserEvent)
    completion_.add_user_event(call.result.id());
  else if (call.function == FunctionId::clSetUserEventStatus)
    completion_.set_user_event(call.arg("event").id());
  else if (call.function == FunctionId::clSetEventCallback)
    owners_[call.arg("pfn_notify").id()] = call.arg("event").id();
  return nullptr;
}

Completion::Point Ordering::enter(const CallbackBegin& begin) {
  const auto owner = owners_.extract(begin.callback);
  return owner && begin.status == CL_COMPLETE ? completion_.end_of_events({&owner.mapped(), 1}) : nullptr;
}

std::optional<ObjectId> polled_event(const Call& call) {
  if (call.function != FunctionId::clGetEventInfo || call.status != CL_SUCCESS ||
      call.arg(Role::query).number() != CL_EVENT_COMMAND_EXECUTION_STATUS)
    return std::nullopt;
  const std::string_view answer = call.arg(Role::answer).text();
  cl_int status = CL_QUEUED;
  if (answer.size() >= sizeof status) std::memcpy(&status, answer.data(), sizeof status);
  return status == CL_COMPLETE ? std::optional(call.arg("event").id()) : std::nullopt;
}

std::uint64_t queue_flags(const Call& call) {
  const Value& properties = call.arg("properties");
  const auto items = properties.items();
  for (std::size_t i = 0; i + 1 < items.size(); i += 2)
    if (items[i].number() == CL_QUEUE_PROPERTIES) return items[i + 1].number();
  return properties.number();
}

}  // namespace clrepro
