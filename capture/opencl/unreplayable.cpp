#include "capture/opencl/unreplayable.h"

#include "format/opencl/query.h"

namespace clrepro {
namespace {

void make_stale(Recording& recording, std::span<const Word> handles) {
  recording.adopting = true;
  const std::lock_guard lock(recording.mutex);
  for (const Word handle : handles)
    if (Object* memory = recording.objects.find(handle, ObjectType::memory)) memory->storage().stale = true;
}

void make_all_stale(Recording& recording) {
  recording.adopting = true;
  const std::lock_guard lock(recording.mutex);
  for (const auto& memory : recording.objects.living(ObjectType::memory)) memory->storage().stale = true;
}

void note_locked(Recording& recording, const std::string& gap) {
  const std::lock_guard lock(recording.mutex);
  recording.channel.note_gap(gap);
}

/// `marker` holds the arguments of clEnqueueMarkerWithWaitList.
Word forward_as_marker(Recording& recording, const Route& route, const Words& words, const Words& marker) {
  Invocation call{describe(FunctionId::clEnqueueMarkerWithWaitList), *route.cl, marker};
  adopt_arguments(recording, call);
  enter(recording, call);
  const Word result = route.forward(words);
  call.result = result;
  leave(recording, call);
  return result;
}

bool is_graphics(std::string_view name) { return name.find("GL") != std::string_view::npos; }

}  // namespace

bool can_replay(Recording& recording, const Invocation& command) {
  if (command.row.id == FunctionId::clEnqueueNativeKernel) {
    note_locked(recording,
                "native kernels are the application's own code; the trace has markers in their place, and "
                "their results");
    return false;
  }
  if (!recording.adopting || recording.dormant) return true;
  std::unique_lock lock(recording.mutex);
  if (command.row.id == FunctionId::clEnqueueUnmapMemObject &&
      !recording.memory.is_mapped(command.get("mapped_ptr"))) {
    recording.channel.note_gap(
        "memory was mapped before the recording began; the trace has a marker in place of its unmap, and the "
        "result");
    return false;
  }
  const Object* kernel = recording.objects.find(command.get("kernel"), ObjectType::kernel);
  if (!kernel) return true;
  const auto unknown = std::ranges::find(kernel->arguments, false, &KernelArgument::known);
  if (unknown == kernel->arguments.end()) return true;
  const std::string position = std::to_string(unknown - kernel->arguments.begin());
  lock.unlock();
  note_locked(recording, "argument " + position + " of kernel `" +
                             ask_text(command.cl.clGetKernelInfo, pointer<_cl_kernel>(command.get("kernel")),
                                      CL_KERNEL_FUNCTION_NAME) +
                             "` was set before the recording began; the trace has markers in place of such "
                             "launches, and their results. "
                             "`record --dormant` misses nothing");
  return false;
}

Word record_as_marker(Recording& recording, const Route& route, const Invocation& command) {
  const Word result = forward_as_marker(recording, route, command.words,
                                        {command.get(Role::queue), command.get("num_events_in_wait_list"),
                                         command.get(Role::wait_list), command.get(Role::event)});
  if (const auto list = command.row.find("mem_list"))
    make_stale(recording, command.array(*list));
  else if (const Word memory = command.get("memobj"))
    make_stale(recording, {&memory, 1});
  else
    make_all_stale(recording);
  return result;
}

Word record_unknown(Recording& recording, const Route& route, const Words& words) {
  const std::string_view name = route.name;
  recording.adopting = true;
  if (!is_graphics(name))
    note_locked(recording,
                std::string(name) + " is not recorded; objects that it makes are replayed as plain ones");
  // The extensions that share memory with another API all give these two the same parameters.
  if (!recording.dormant && (name.starts_with("clEnqueueAcquire") || name.starts_with("clEnqueueRelease"))) {
    const Word result = forward_as_marker(recording, route, words,
                                          {words[0], static_cast<cl_uint>(words[3]), words[4], words[5]});
    if (static_cast<cl_int>(result) == CL_SUCCESS && name.starts_with("clEnqueueAcquire"))
      make_stale(recording, {pointer<Word>(words[2]), static_cast<cl_uint>(words[1])});
    return result;
  }
  const Word result = route.forward(words);
  if (name.starts_with("clEnqueue")) make_all_stale(recording);
  const std::lock_guard lock(recording.mutex);
  // The new object may have the address of a released one.
  if (const Object* earlier = recording.objects.find(result);
      earlier && (earlier->gone() || name.starts_with("clCreate")))
    recording.objects.forget(result);
  return result;
}

}  // namespace clrepro
