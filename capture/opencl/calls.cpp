// A call's entry and return, and what they mean for references, kernel arguments and the order of commands.
#include "base/probe.h"
#include "capture/opencl/interception.h"
#include "capture/opencl/recording.h"
#include "capture/variables.h"
#include "guard/guard.h"

namespace clrepro::layer {
namespace {

ObjectId id_of(const Recording& recording, Word handle) {
  const Object* object = recording.objects.find(handle);
  return object ? object->id : ObjectId{};
}

/// The parameters that order a call, found in one pass.
struct Order {
  Object* queue = nullptr;
  std::vector<ObjectId> wait_list;
  bool blocking = false;
};

Order order_of(const Recording& recording, const Invocation& call) {
  Order order;
  for (std::size_t i = 0; i < call.row.arity; ++i) {
    const Param& param = call.row.params[i];
    if (call.words[i] == 0) continue;
    if (param.role == Role::blocking) order.blocking = true;
    if (param.role == Role::wait_list)
      for (const Word event : call.array(i)) order.wait_list.push_back(id_of(recording, event));
    if (param.role == Role::queue)
      order.queue = recording.objects.find(
          param.kind == Kind::handle || call.array(i).empty() ? call.words[i] : call.array(i)[0],
          ObjectType::queue);
  }
  if (const Word handle = order.queue ? 0 : call.get(Role::command_buffer))
    if (const Object* buffer = recording.objects.find(handle)) order.queue = buffer->parent.get();
  return order;
}

void set_argument(Recording& recording, const Invocation& call) {
  Object* kernel = recording.objects.find(call.get(Role::kernel), ObjectType::kernel);
  if (!kernel || call.get(Role::index) >= most_arguments) return;
  KernelArgument& argument = kernel->reset_argument(call.get(Role::index));
  const Word value = call.get(Role::value);
  const Word size = call.get(Role::size);
  if (call.row.find(Kind::host)) {
    argument.shared_pointer = value;
  } else if (const auto* object = object_in_argument(recording.objects, value, size)) {
    if ((*object)->type == ObjectType::memory) argument.memory = *object;
  } else if (size >= sizeof(Word) && value != 0 && readable(value, size)) {
    const Links links = recording.memory.pointers_in(value, size);
    argument.stored_pointers.assign(links.begin(), links.end());
  }
}

/// A setting is a list of pointers, or a switch that lets the kernel follow all of some kind.
void set_launch_setting(Recording& recording, const Invocation& call) {
  Object* kernel = recording.objects.find(call.get(Role::kernel), ObjectType::kernel);
  const Word value = call.get(Role::value);
  const Word size = call.get(Role::size);
  if (!kernel || value == 0 || !readable(value, size)) return;
  if (size < sizeof(Word)) kernel->follows_any_pointer |= size > 0 && *pointer<char>(value) != 0;
  Links links = recording.memory.pointers_in(value, size);
  links.insert(kernel->declared_pointers.begin(), kernel->declared_pointers.end());
  kernel->declared_pointers.assign(links.begin(), links.end());
}

int change_of_references(const Function& row) { return row.meaning == Meaning::retain ? 1 : -1; }

/// What must be done about the object in this argument before the driver sees the call.
void prepare_access(Recording& recording, Invocation& call, const Param& param, Object& object) {
  const Meaning meaning = call.row.meaning;
  if (meaning == Meaning::retain || (meaning == Meaning::release && object.references > 0)) {
    // Now, so that no other thread asks the driver about an object that it is destroying.
    object.references += change_of_references(call.row);
    call.counted = object.id;
  } else if (object.type == ObjectType::memory && call.row.is_command()) {
    // A map may copy the device's data into the host's memory; an unmap carries what the host wrote.
    if (meaning != Meaning::unmap)
      recording.memory.touch(object, param.access == Access::writes || meaning == Meaning::map);
  } else if (call.row.trait == Trait::launch) {
    if (object.type == ObjectType::kernel) recording.memory.touch_launch(object);
    if (object.type == ObjectType::command_buffer) recording.memory.touch_everything();
  } else if (meaning == Meaning::set_user_event &&
             static_cast<cl_int>(call.get(Role::execution_status)) <= CL_COMPLETE) {
    recording.memory.open_gate(object.id, call.thread);
    recording.completion.set_user_event(object.id);
  }
}

/// Before the driver sees the call, since another thread may let a command start before it has returned.
void place_in_order(Recording& recording, Invocation& call) {
  const Order order = order_of(recording, call);
  if (order.queue) call.queue = order.queue->id;
  Completion::Point end;
  if (call.row.is_command()) {
    if (order.queue) order.queue->last_command = call.number;
    call.ticket = recording.memory.ticket(call.row.meaning == Meaning::map);
    end = recording.completion.enqueue(call.queue, call.row.trait, order.wait_list, call.event,
                                       {&call.ticket, call.ticket != 0 ? 1U : 0U});
    if (call.ticket != 0) recording.memory.queued(call.ticket, end, call.queue, order.blocking);
    if (!order.blocking) return;
  } else {
    end = order.queue ? recording.completion.end_of_queue(call.queue)
                      : recording.completion.end_of_events(order.wait_list);
  }
  if (end) call.hold().awaited = std::move(end);
}

/// Null if the driver has given its address to another thread's new object since.
Object* counted_object(const Recording& recording, const Invocation& call) {
  Object* object = call.counted != ObjectId{} ? recording.objects.find(call.get(Kind::handle)) : nullptr;
  return object && object->id == call.counted ? object : nullptr;
}

/// Undoes what `enter` has done for a call that the driver has refused.
void take_back(Recording& recording, const Invocation& call) {
  if (Object* object = counted_object(recording, call)) object->references -= change_of_references(call.row);
  if (call.held) recording.memory.put_back(call.held->removed);
  if (call.ticket != 0) recording.memory.cancel(call.ticket);
  if (!call.row.is_command()) return;
  if (const Object* queue = order_of(recording, call).queue; queue && queue->last_command == call.number)
    recording.completion.withdraw(queue->id, call.event);
  else
    recording.completion.forget(call.event);
}

bool found_complete(const Invocation& call) {
  return call.row.trait == Trait::query && call.row.has(Role::subject_event) &&
         call.get(Role::query) == CL_EVENT_COMMAND_EXECUTION_STATUS && call.get(Role::answer) != 0 &&
         *pointer<cl_int>(call.get(Role::answer)) == CL_COMPLETE;
}

/// Does what a call means, now that the driver has accepted it.
void apply(Recording& recording, const Invocation& call) {
  if (call.row.meaning == Meaning::set_argument) return set_argument(recording, call);
  if (call.row.meaning == Meaning::set_launch_setting) return set_launch_setting(recording, call);
  if (Object* object = counted_object(recording, call); object && object->gone()) {
    if (object->type == ObjectType::event) recording.completion.forget(object->id);
    Objects::let_go(*object);
  }
  if (call.ticket != 0) recording.memory.confirm(call.ticket);
  if (call.held && call.held->awaited) {
    recording.memory.reach(call.held->awaited, call.thread);
  } else if (found_complete(call)) {
    const ObjectId event = id_of(recording, call.get(Role::subject_event));
    recording.memory.reach(recording.completion.end_of_events({&event, 1}), call.thread);
  }
}

/// An error is rare enough to be worth a stack in any recording.
void announce_stack_of_error(Recording& recording, const Invocation& call) {
  if (call.status == CL_SUCCESS || call.row.trait == Trait::query || recording.wants_stacks) return;
  const CallStack stack = current_stack();
  const std::lock_guard lock(recording.mutex);
  recording.stacks.announce(recording.channel, call.number, stack);
}

void commit_return(Recording& recording, Invocation& call, const std::vector<std::string>& kernel_names) {
  const std::lock_guard lock(recording.mutex);
  const std::unique_ptr<Held> held(call.held);
  --recording.open_calls;
  add_results(recording, call, kernel_names);
  recording.channel.send(MessageKind::entry, recording.message,
                         {.kind = EntryKind::leave, .thread = call.thread, .status = call.status});
  call.status == CL_SUCCESS ? apply(recording, call) : take_back(recording, call);
}

}  // namespace

std::span<const Native> Invocation::array(std::size_t position) const {
  constexpr std::uint64_t most_items = 65536;
  const std::uint64_t items = count(row.params[position]);
  if (words[position] == 0 || items > most_items || !readable(words[position], items * sizeof(Native)))
    return {};
  return {pointer<const Native>(words[position]), static_cast<std::size_t>(items)};
}

void enter(Recording& recording, Invocation& call) {
  const auto google_test = recording.test.ask_google_test();
  const std::lock_guard lock(recording.mutex);
  if (recording.test.update(google_test))
    recording.channel.send_text(MessageKind::test, recording.test.name());
  const Function& row = call.row;
  call.thread = ThreadId{thread_number(recording)};
  call.number = recording.calls++;
  if (row.trait == Trait::launch) this_thread().call = call.number;
  recording.memory.begin(call.thread, call.number);
  static const bool checks = variable::is_set(variable::check);
  if (const auto blocking = checks ? row.find(Role::blocking) : std::nullopt;
      checks &&
      (row.trait == Trait::wait || (blocking && static_cast<cl_bool>(call.words[*blocking]) != CL_FALSE)))
    recording.memory.record_changed_sources();
  recording.message.has_invalid = false;
  ++recording.open_calls;
  if (row.returns == Returns::object) call.made = recording.objects.new_id();
  for (std::size_t i = 0; i < row.params.size(); ++i) {
    const Param& param = row.params[i];
    add_argument(recording, call, i);
    if (param.kind == Kind::number) continue;
    if (recording.message.has_invalid && !call.unrecorded) call.unrecorded = &param;
    if (param.kind != Kind::handle || row.meaning == Meaning::set_argument ||
        (param.access == Access::uses && (row.trait != Trait::launch || param.role == Role::queue)))
      continue;
    if (Object* object = recording.objects.find(call.words[i], param.type))
      prepare_access(recording, call, param, *object);
  }
  recording.message.add(row.returns == Returns::object ? Tag::handle : Tag::null, call.made);
  if (call.stack)
    recording.stacks.announce(recording.channel, call.number, *call.stack,
                              recording.wants_stacks ? Pause::at_each : Pause::at_first);
  recording.channel.send(MessageKind::entry, recording.message,
                         {EntryKind::enter, static_cast<std::uint16_t>(row.id), call.thread});
  if (row.is_command() || row.trait == Trait::wait) place_in_order(recording, call);

  // The recorder must read a build's headers while they are there.
  const bool syncs = recording.syncs && (row.trait == Trait::launch || row.trait == Trait::build);
  if (syncs) recording.channel.send(MessageKind::sync, {});
  if (syncs || row.trait == Trait::build) recording.channel.wait_until_read();
  if (row.trait == Trait::build && recording.channel.open() && recording.channel.ring().header_has_asserts)
    guard::watch_asserts();
}

void leave(Recording& recording, Invocation& call) {
  announce_stack_of_error(recording, call);
  if (call.row.trait == Trait::build || call.row.trait == Trait::query) inspect_program(recording, call);
  if (call.status == CL_SUCCESS &&
      (call.row.meaning == Meaning::list_devices || call.row.made == ObjectType::context))
    inspect_devices(recording, call);
  commit_return(recording, call,
                call.row.meaning == Meaning::make_all_kernels ? names_of_made_kernels(call)
                                                              : std::vector<std::string>());
  if (call.ticket != 0 && call.status == CL_SUCCESS) separate_results(recording, call);
}

void pretend(Recording& recording, const cl_icd_dispatch& cl, FunctionId function, const Words& words,
             Word result) {
  Invocation call{describe(function), cl, words};
  adopt_arguments(recording, call);
  enter(recording, call);
  call.result = result;
  if (call.row.made == ObjectType::context) inspect_devices(recording, call);
  commit_return(recording, call, {});
}

}  // namespace clrepro::layer
