// Build logs, and the link from a program to the binaries that the application keeps in its cache.
#include "base/probe.h"
#include "capture/opencl/recording.h"
#include "format/opencl/query.h"

namespace clrepro::layer {
namespace {

void send_build_log(Recording& recording, const Invocation& call) {
  auto* program =
      pointer<_cl_program>(call.row.returns == Returns::object ? call.result : call.get(Role::program));
  const bool refused = call.status == CL_BUILD_PROGRAM_FAILURE || call.status == CL_COMPILE_PROGRAM_FAILURE ||
                       call.status == CL_LINK_PROGRAM_FAILURE;
  // A callback may have released the program.
  if (!refused || !program || call.get(Kind::callback) != 0) return;
  std::string log;
  for (cl_device_id device : ask_list<cl_device_id>(call.cl.clGetProgramInfo, program, CL_PROGRAM_DEVICES))
    if (log.empty()) log = ask_text(call.cl.clGetProgramBuildInfo, program, device, CL_PROGRAM_BUILD_LOG);
  const std::lock_guard lock(recording.mutex);
  recording.channel.send_text(MessageKind::remark, log);
}

void send_binary_hashes(Recording& recording, const Invocation& call) {
  const auto sizes = ask_list<std::size_t>(
      call.cl.clGetProgramInfo, pointer<_cl_program>(call.get(Role::program)), CL_PROGRAM_BINARY_SIZES);
  const std::span binaries(pointer<Native>(call.get(Role::answer)),
                           std::min<std::size_t>(sizes.size(), call.get(Role::answer_room) / sizeof(Native)));
  const std::lock_guard lock(recording.mutex);
  const Object* program = recording.objects.find(call.get(Role::program));
  for (std::size_t i = 0; program && i < binaries.size(); ++i) {
    if (binaries[i] == 0 || sizes[i] == 0 || !readable_now(binaries[i], sizes[i])) continue;
    const ChunkId hash = hash_chunk(pointer(binaries[i]), sizes[i]);
    if (recording.wants_source) recording.fetched_binaries.insert(hash);
    recording.channel.send(MessageKind::binary,
                           {static_cast<std::uint64_t>(program->id), hash.low, hash.high});
  }
}

}  // namespace

bool refuses_binary(Recording& recording, const Invocation& call) {
  if (call.row.meaning != Meaning::load_binary) return false;
  const auto lengths = call.array(*call.row.find(Kind::lengths));
  const auto binaries = call.array(*call.row.find(Kind::sources));
  if (lengths.empty() || binaries.empty() || !readable_now(binaries[0], lengths[0])) return false;
  const std::lock_guard lock(recording.mutex);
  if (recording.fetched_binaries.contains(hash_chunk(pointer(binaries[0]), lengths[0]))) return false;
  if (const Word statuses = call.get(Kind::out))
    std::fill_n(pointer<cl_int>(statuses), binaries.size(), CL_INVALID_BINARY);
  if (const Word status = call.get(Kind::status_out)) *pointer<cl_int>(status) = CL_INVALID_BINARY;
  return true;
}

void note_program_variables(Recording& recording, const cl_icd_dispatch& cl, Word handle, GapScope scope) {
  auto* program = pointer<_cl_program>(handle);
  for (cl_device_id device : ask_list<cl_device_id>(cl.clGetProgramInfo, program, CL_PROGRAM_DEVICES)) {
    // An older driver would refuse the question, and tell the application's callback.
    if (ask_text(cl.clGetDeviceInfo, device, CL_DEVICE_VERSION).starts_with("OpenCL 1.") ||
        ask<std::size_t>(cl.clGetDeviceInfo, device, CL_DEVICE_MAX_GLOBAL_VARIABLE_SIZE) == 0 ||
        ask<cl_build_status>(cl.clGetProgramBuildInfo, program, device, CL_PROGRAM_BUILD_STATUS) !=
            CL_BUILD_SUCCESS)
      continue;
    if (ask<std::size_t>(cl.clGetProgramBuildInfo, program, device,
                         CL_PROGRAM_BUILD_GLOBAL_VARIABLE_TOTAL_SIZE) != 0)
      recording.note_gap(
          "a program has program-scope variables; their values from before the trace began are missing",
          scope);
  }
}

void inspect_program(Recording& recording, const Invocation& call) {
  if (call.row.trait == Trait::build)
    send_build_log(recording, call);
  else if (call.status == CL_SUCCESS && call.get(Role::query) == CL_PROGRAM_BINARIES &&
           call.get(Role::answer) != 0)
    send_binary_hashes(recording, call);
}

}  // namespace clrepro::layer
