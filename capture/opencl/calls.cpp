// A call's entry and return, and what they mean for references, kernel arguments and the order of commands.
#include "capture/opencl/interception.h"
#include "capture/opencl/probe.h"
#include "capture/opencl/recording.h"
#include "format/opencl/query.h"
#include "guard/guard.h"

namespace clrepro {
namespace {

ObjectId id_of(const Recording& recording, Word handle) {
  const Object* object = recording.objects.find(handle);
  return object ? object->id : ObjectId{};
}

/// The parameters that order a call, found in one pass.
struct Order {
  ObjectId queue{};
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
      order.queue = id_of(
          recording, param.kind == Kind::handle || call.array(i).empty() ? call.words[i] : call.array(i)[0]);
  }
  if (order.queue == ObjectId{})
    if (const Object* buffer = recording.objects.find(call.get("command_buffer")); buffer && buffer->parent)
      order.queue = buffer->parent->id;
  return order;
}

void set_argument(Recording& recording, Object& kernel, const Invocation& call) {
  constexpr Word most_arguments = 4096;
  const Word index = call.words[1];
  if (index >= most_arguments) return;
  if (index >= kernel.arguments.size()) kernel.arguments.resize(index + 1);
  KernelArgument& argument = kernel.arguments[index] = {};
  if (call.row.params[2].kind == Kind::host) {
    argument.shared_pointer = call.words[2];
  } else if (const Word value = call.words[3];
             call.words[2] >= sizeof(Word) && value != 0 && readable(value, call.words[2])) {
    recording.memory.scan_for_pointers(value, call.words[2]);
    if (const auto& memory = recording.objects.share(*pointer<Word>(value));
        memory && memory->type == ObjectType::memory)
      argument.memory = memory;
  }
}

/// What the call does to the object in this argument. References change now, before the driver can give the
/// address to another thread's new object.
void apply_access(Recording& recording, const Invocation& call, const Param& param, Object& object) {
  if (param.access == Access::retains) {
    ++object.references;
  } else if (param.access == Access::releases) {
    Objects::release(object);
    if (object.type == ObjectType::event && object.gone()) recording.completion.forget(object.id);
  } else if (object.type == ObjectType::memory && call.row.is_command()) {
    // A map may copy the device's data into the host's memory; an unmap carries what the host wrote.
    if (call.row.id != FunctionId::clEnqueueUnmapMemObject)
      recording.memory.touch(object, param.access == Access::writes || call.row.made == ObjectType::mapping);
  } else if (call.row.trait == Trait::launch) {
    if (object.type == ObjectType::kernel) recording.memory.touch_launch(object);
    if (object.type == ObjectType::command_buffer) recording.memory.touch_everything();
  } else if (param.access == Access::changes && object.type == ObjectType::kernel) {
    if (call.row.id == FunctionId::clSetKernelExecInfo)
      recording.memory.expect_indirect_access();
    else
      set_argument(recording, object, call);
  } else if (call.row.id == FunctionId::clSetUserEventStatus &&
             static_cast<cl_int>(call.words[1]) <= CL_COMPLETE) {
    recording.memory.open_gate(object.id, call.thread);
    recording.completion.set_user_event(object.id);
  }
}

void place_in_order(Recording& recording, Invocation& call) {
  const Order order = order_of(recording, call);
  Completion::Point end;
  if (call.row.is_command()) {
    call.ticket = recording.memory.ticket(call.row.made == ObjectType::mapping ||
                                          call.row.id == FunctionId::clEnqueueSVMMap);
    end = recording.completion.enqueue(order.queue, call.row.trait, order.wait_list, call.event,
                                       {&call.ticket, call.ticket != 0 ? 1U : 0U});
    if (call.ticket != 0) recording.memory.queued(call.ticket, end);
    if (!order.blocking) return;
  } else {
    end = order.queue != ObjectId{} ? recording.completion.end_of_queue(order.queue)
                                    : recording.completion.end_of_events(order.wait_list);
  }
  if (end) call.awaited = new Completion::Point(std::move(end));
}

bool found_complete(const Invocation& call) {
  return call.row.id == FunctionId::clGetEventInfo && call.words[1] == CL_EVENT_COMMAND_EXECUTION_STATUS &&
         call.words[3] != 0 && *pointer<cl_int>(call.words[3]) == CL_COMPLETE;
}

cl_int status_of(const Invocation& call) {
  if (call.row.returns == Returns::status) return static_cast<cl_int>(call.result);
  if (const Word status = call.get(Kind::status_out); status != 0 && readable(status, sizeof(cl_int)))
    return *pointer<cl_int>(status);
  return call.row.returns == Returns::object && call.result == 0 ? CL_MEM_OBJECT_ALLOCATION_FAILURE
                                                                 : CL_SUCCESS;
}

/// Drivers list a program's kernels in different orders, so a replay needs their names.
std::vector<std::string> names_of_made_kernels(const Invocation& call) {
  std::vector<std::string> names;
  if (call.row.id != FunctionId::clCreateKernelsInProgram || call.status != CL_SUCCESS || call.words[2] == 0)
    return names;
  for (cl_kernel kernel : std::span(pointer<cl_kernel>(call.words[2]),
                                    std::min<Word>(call.words[1], *pointer<cl_uint>(call.words[3]))))
    names.push_back(ask_text(call.cl.clGetKernelInfo, kernel, CL_KERNEL_FUNCTION_NAME));
  return names;
}

void commit_return(Recording& recording, Invocation& call, const std::vector<std::string>& kernel_names) {
  const std::lock_guard lock(recording.mutex);
  const std::unique_ptr<Completion::Point> awaited(call.awaited);
  const std::unique_ptr<std::shared_ptr<Block>> backing(call.backing);
  --recording.open_calls;
  add_results(recording, call, kernel_names);
  recording.channel.send(MessageKind::entry, recording.message,
                         {.kind = EntryKind::leave, .thread = call.thread, .status = call.status});
  if (call.status != CL_SUCCESS) {
    if (call.ticket != 0) recording.memory.cancel(call.ticket);
  } else if (awaited) {
    recording.memory.reach(*awaited, call.thread);
  } else if (found_complete(call)) {
    const ObjectId event = id_of(recording, call.words[0]);
    recording.memory.reach(recording.completion.end_of_events({&event, 1}), call.thread);
  }
}

}  // namespace

std::span<const Word> Invocation::array(std::size_t position) const {
  constexpr std::uint64_t most_items = 65536;
  const std::uint64_t items = count(row.params[position]);
  if (words[position] == 0 || items > most_items || !readable(words[position], items * sizeof(Word)))
    return {};
  return {pointer<const Word>(words[position]), items};
}

void enter(Recording& recording, Invocation& call) {
  const std::lock_guard lock(recording.mutex);
  const Function& row = call.row;
  call.thread = ThreadId{thread_number(recording)};
  if (row.trait == Trait::launch) this_thread().call = recording.calls;
  recording.memory.begin(call.thread, recording.calls++);
  ++recording.open_calls;
  if (row.returns == Returns::object) call.made = recording.objects.new_id();
  for (std::size_t i = 0; i < row.params.size(); ++i) {
    const Param& param = row.params[i];
    add_argument(recording, call, i);
    if (param.kind != Kind::handle ||
        (param.access == Access::uses && (row.trait != Trait::launch || param.role == Role::queue)))
      continue;
    if (Object* object = recording.objects.find(call.words[i], param.type))
      apply_access(recording, call, param, *object);
  }
  recording.message.add(row.returns == Returns::object ? Tag::handle : Tag::null, call.made);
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
  call.status = status_of(call);
  if (call.row.trait == Trait::build || call.row.id == FunctionId::clGetProgramInfo)
    inspect_program(recording, call);
  if (call.status == CL_SUCCESS && (call.row.trait == Trait::query || call.row.made == ObjectType::context))
    inspect_devices(recording, call);
  commit_return(recording, call, names_of_made_kernels(call));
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

}  // namespace clrepro
