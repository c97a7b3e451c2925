// What the layer must know of a call and the application did not ask for. The call itself gets the
// application's own arguments, since a driver may mishandle a null pointer; the layer asks afterwards.
#include "base/probe.h"
#include "capture/opencl/interception.h"
#include "capture/opencl/recording.h"
#include "format/opencl/query.h"

namespace clrepro::layer {
namespace {

/// Makes the call again with other outputs. The application's callbacks hear nothing of it.
Word repeat(const Route& route, const Words& words) {
  this_thread().repeating = true;
  const Word result = route.forward(words);
  this_thread().repeating = false;
  return result;
}

/// How much the driver has put behind the parameter at `position`, which the next parameter would tell.
std::uint64_t amount_given(const Route& route, const Invocation& call, std::size_t position) {
  const std::uint64_t room = call.count(call.row.params[position]);
  const std::size_t told = position + 1;
  const bool is_narrow = call.row.params[told].width == sizeof(cl_uint);
  Word amount = 0;
  Words words = call.words;
  if (words[told] == 0) {
    if (room <= (is_narrow ? 1 : sizeof(cl_uint))) return room;  // no answer is smaller
    words[call.row.params[position].count] = words[position] = 0;
    words[told] = word(&amount);
    if (static_cast<cl_int>(repeat(route, words)) != CL_SUCCESS) return 0;
  }
  return std::min<Word>(room, is_narrow ? *pointer<cl_uint>(words[told]) : *pointer<Native>(words[told]));
}

cl_int status_of_link(const Invocation& call) {
  auto* program = pointer<_cl_program>(call.result);
  if (!program) return CL_LINK_PROGRAM_FAILURE;
  if (call.get(Kind::callback) != 0) return CL_SUCCESS;  // which may have released the program
  for (cl_device_id device : ask_list<cl_device_id>(call.cl.clGetProgramInfo, program, CL_PROGRAM_DEVICES))
    if (ask<cl_build_status>(call.cl.clGetProgramBuildInfo, program, device, CL_PROGRAM_BUILD_STATUS) ==
        CL_BUILD_ERROR)
      return CL_LINK_PROGRAM_FAILURE;
  return CL_SUCCESS;
}

/// Gives back what a repeated call has made against expectation.
void discard(const Invocation& call, Word made) {
  if (call.row.made == ObjectType::mapping) {
    call.cl.clEnqueueUnmapMemObject(pointer<_cl_command_queue>(call.get(Role::queue)),
                                    pointer<_cl_mem>(call.get(Role::memory)), pointer(made), 0, nullptr,
                                    nullptr);
    return;
  }
  for (const Function& row : functions(ApiName::opencl))
    if (row.meaning == Meaning::release && row.params.front().type == call.row.made)
      invoke(reinterpret_cast<void* const*>(&call.cl)[row.slot], {made});
}

/// Why a call that was not asked for its status has made nothing.
cl_int reason_for_failure(const Route& route, const Invocation& call) {
  const auto position = call.row.find(Kind::status_out);
  // What an extension's function makes could not be given back.
  if (!position || call.row.slot < 0) return CL_MEM_OBJECT_ALLOCATION_FAILURE;
  cl_int status = CL_SUCCESS;
  Words words = call.words;
  words[*position] = word(&status);
  if (const auto event = call.row.find(Role::event)) words[*event] = 0;
  if (const Word made = repeat(route, words)) discard(call, made);
  return status != CL_SUCCESS ? status : CL_MEM_OBJECT_ALLOCATION_FAILURE;
}

cl_int status_of(const Route& route, const Invocation& call) {
  if (call.row.returns == Returns::status) return static_cast<cl_int>(call.result);
  if (const Word status = call.get(Kind::status_out); status != 0 && readable(status, sizeof(cl_int)))
    return *pointer<cl_int>(status);
  if (call.row.meaning == Meaning::link) return status_of_link(call);
  return call.row.returns == Returns::object && call.result == 0 ? reason_for_failure(route, call)
                                                                 : CL_SUCCESS;
}

}  // namespace

void ask_about_outputs(const Route& route, Invocation& call) {
  call.status = status_of(route, call);
  if (call.status != CL_SUCCESS || call.row.is_command() || call.row.meaning == Meaning::set_argument) return;
  const auto position =
      call.row.has(Role::answer) ? call.row.find(Role::answer) : call.row.find(Kind::makes_many);
  if (position && call.words[*position] != 0) call.given = amount_given(route, call, *position);
}

std::vector<std::string> names_of_made_kernels(const Invocation& call) {
  std::vector<std::string> names;
  for (const Word kernel : call.made_list())
    names.push_back(ask_text(call.cl.clGetKernelInfo, pointer<_cl_kernel>(kernel), CL_KERNEL_FUNCTION_NAME));
  return names;
}

}  // namespace clrepro::layer
