#include "capture/opencl/unreplayable.h"

#include "format/opencl/query.h"

namespace clrepro::layer {
namespace {

void make_stale(Recording& recording, std::span<const Native> handles) {
  recording.adopting = true;
  const std::lock_guard lock(recording.mutex);
  for (const Word handle : handles)
    if (Object* memory = recording.objects.find(handle, ObjectType::memory))
      memory->storage().stale = Staleness::being_written;
}

void make_all_stale(Recording& recording) {
  recording.adopting = true;
  const std::lock_guard lock(recording.mutex);
  for (const auto& memory : recording.objects.living(ObjectType::memory))
    memory->storage().stale = Staleness::being_written;
}

/// `marker` holds the arguments of clEnqueueMarkerWithWaitList.
Word forward_as_marker(Recording& recording, const Route& route, const Words& words, const Words& marker) {
  Invocation call{describe(FunctionId::clEnqueueMarkerWithWaitList), *route.cl, marker};
  adopt_arguments(recording, call);
  enter(recording, call);
  const Word result = route.forward(words);
  call.result = result;
  call.status = static_cast<cl_int>(result);
  leave(recording, call);
  return result;
}

bool is_native_kernel(const Function& row) {
  const auto callback = row.find(Kind::callback);
  return callback && row.params[*callback].notify == Notify::native_kernel;
}

Word set_unknown_argument(Recording& recording, const Route& route, const Words& words) {
  const Invocation call{describe(FunctionId::clSetKernelArgSVMPointer), *route.cl,
                        words};  // the same prototype
  const Word result = route.forward(words);
  const auto index = static_cast<cl_uint>(call.get(Role::index));
  const std::lock_guard lock(recording.mutex);
  if (Object* kernel = recording.objects.find(call.get(Role::kernel), ObjectType::kernel);
      kernel && static_cast<cl_int>(result) == CL_SUCCESS && index < most_arguments)
    kernel->reset_argument(index).missed = KernelArgument::Missed::set_by_extension;
  return result;
}

/// The extensions that share memory with another API all give their acquire and release these parameters.
Word hand_over(Recording& recording, const Route& route, const Words& words, bool acquires) {
  enum Parameter { queue, count, objects, waits, wait_list, event };
  const Word result =
      forward_as_marker(recording, route, words,
                        {words[queue], static_cast<cl_uint>(words[waits]), words[wait_list], words[event]});
  if (static_cast<cl_int>(result) == CL_SUCCESS && acquires)
    make_stale(recording, {pointer<Native>(words[objects]), static_cast<cl_uint>(words[count])});
  return result;
}

bool is_graphics(std::string_view name) { return name.find("GL") != std::string_view::npos; }

}  // namespace

bool can_replay(Recording& recording, const Invocation& command) {
  if (is_native_kernel(command.row)) {
    recording.note_gap(
        "native kernels are the application's own code; the trace has markers in their place, and "
        "their results");
    return false;
  }
  if (!recording.adopting || recording.dormant) return true;
  std::unique_lock lock(recording.mutex);
  if (command.row.meaning == Meaning::unmap && command.row.has(Role::memory) &&
      !recording.memory.is_mapped(command.get(Role::pointer))) {
    recording.channel.note_gap(
        recording.calls,
        "memory was mapped before the recording began; the trace has a marker in place of its unmap, and the "
        "result");
    return false;
  }
  const Object* kernel = recording.objects.find(command.get(Role::kernel), ObjectType::kernel);
  if (!kernel) return true;
  using Missed = KernelArgument::Missed;
  const auto unknown = std::ranges::find_if(
      kernel->arguments, [](const KernelArgument& argument) { return argument.missed != Missed::no; });
  if (unknown == kernel->arguments.end()) return true;
  const std::string position = std::to_string(unknown - kernel->arguments.begin());
  const bool is_early = unknown->missed == Missed::set_earlier;
  lock.unlock();
  const std::string name = ask_text(command.cl.clGetKernelInfo,
                                    pointer<_cl_kernel>(command.get(Role::kernel)), CL_KERNEL_FUNCTION_NAME);
  recording.note_gap("argument " + position + " of kernel `" + name + "` was set " +
                     (is_early ? "before the recording began" : "by a function that is not recorded") +
                     "; the trace has markers in place of such launches, and their results" +
                     (is_early ? ". `record --dormant` misses nothing" : ""));
  return false;
}

Word record_as_marker(Recording& recording, const Route& route, const Invocation& command) {
  const Function& row = command.row;
  const Word waits = command.count(row.params[*row.find(Role::wait_list)]);
  const Word result = forward_as_marker(
      recording, route, command.words,
      {command.get(Role::queue), waits, command.get(Role::wait_list), command.get(Role::event)});
  if (static_cast<cl_int>(result) != CL_SUCCESS) return result;
  if (is_native_kernel(row))
    make_stale(recording, command.array(*row.find(Kind::handles)));
  else if (const Native memory = command.get(Role::memory))
    make_stale(recording, {&memory, 1});
  else
    make_all_stale(recording);
  return result;
}

Word record_unknown(Recording& recording, const Route& route, const Words& words) {
  const std::string_view name = route.name;
  recording.adopting = true;
  if (!is_graphics(name))
    recording.note_gap(std::string(name) +
                       " is not recorded; objects that it makes are replayed as plain ones");
  if (sets_pointer_argument(name)) return set_unknown_argument(recording, route, words);
  if (const bool acquires = name.starts_with("clEnqueueAcquire");
      !recording.dormant && (acquires || name.starts_with("clEnqueueRelease")))
    return hand_over(recording, route, words, acquires);
  const Word result = route.forward(words);
  if (name.starts_with("clEnqueue")) make_all_stale(recording);
  const std::lock_guard lock(recording.mutex);
  // The new object may have the address of a released one.
  if (const Object* earlier = recording.objects.find(result);
      earlier && (earlier->gone() || name.starts_with("clCreate")))
    recording.objects.forget(result);
  return result;
}

}  // namespace clrepro::layer
