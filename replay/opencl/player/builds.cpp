#include "replay/opencl/player/builds.h"

#include <fmt/core.h>

#include "base/files.h"
#include "format/opencl/query.h"
#include "guard/guard.h"
#include "model/programs/options.h"

namespace clrepro {
namespace {

/// Named by its contents and relative, so that a driver's cache knows the build again.
std::string folder_for(const Includes& includes) {
  std::string all;
  for (const auto& [name, text] : includes.headers)
    all += name + '\0' + apply_redirects(text, name, includes) + '\0';
  return fmt::format("headers-{:016x}", hash_chunk(all.data(), all.size()).low);
}

void unpack_headers(const Includes& includes, const std::filesystem::path& folder) {
  std::filesystem::create_directories(folder);
  for (const auto& [name, text] : includes.headers) {
    std::filesystem::create_directories((folder / name).parent_path());
    write_file(folder / name, apply_redirects(text, name, includes));
  }
}

void note_source(std::string_view text) {
  if (guard::mentions_asserts(text)) guard::watch_asserts();
}

}  // namespace

/// Source cannot be changed, so the program is made again.
void Builds::redirect(ObjectId id, const std::string& name, const Includes& includes) {
  const Program* program = state_.program(id);
  if (!program || !handles_.knows(id)) return;
  const std::string source = joined_source(program->source, store_);
  const std::string text = apply_redirects(source, name, includes);
  if (text == source) return;
  const char* bytes = text.data();
  const std::size_t size = text.size();
  auto* old = pointer<_cl_program>(handles_[id]);
  cl_program fresh = cl_.clCreateProgramWithSource(
      ask<cl_context>(cl_.clGetProgramInfo, old, CL_PROGRAM_CONTEXT), 1, &bytes, &size, nullptr);
  for (std::int64_t i = 0; fresh && i < state_.object(id)->references; ++i) {
    if (i > 0) cl_.clRetainProgram(fresh);
    cl_.clReleaseProgram(old);
  }
  if (fresh) handles_.bind(id, word(fresh));
}

void Builds::prepare_build(Call& call) {
  if (unoptimized_ && call.meaning() != Meaning::link)
    call.replace(Role::options, std::string(call.find(Role::options).text()) + " -cl-opt-disable");
  const Includes includes = read_includes(call.find(Role::includes), store_);
  if (!call.find(Role::options).is<Bytes>() && includes.headers.empty()) return;
  const ReplayedOptions options =
      replayed_options(call.find(Role::options).text(), includes, folder_for(includes),
                       [&](const std::string& option) { return adaptation_.takes_option(option); });
  for (const std::string& option : options.unsafe)
    adaptation_.note(
        fmt::format("the build option {} is left out, since it could read, write or load a file", option));
  for (const std::string& folder : options.folders) unpack_headers(includes, folder);
  note_source(options.text);
  call.replace(Role::options, options.text);
  for (const auto& [name, text] : includes.headers) note_source(text);
  redirect(call.find(Role::program).id(), "", includes);
  for (const Header& header : state_.headers_of(call)) redirect(header.program, header.name, includes);
}

void Builds::prepare(Call& call) {
  if (call.row().trait == Trait::build) {
    for (const Value& name : call.find(Role::header_names).items())
      if (name.is<Bytes>() && !name.text().empty() && !stays_inside(name.text()))
        throw Obstacle{
            "the name of a header given to clCompileProgram leads out of its folder, and drivers write such "
            "headers to files"};
    return prepare_build(call);
  }
  note_source(joined_source(call.find(Role::source), store_));
}

bool Builds::has_failed(Word program) const {
  auto* handle = pointer<_cl_program>(program);
  return handle &&
         std::ranges::any_of(ask_list<cl_device_id>(cl_.clGetProgramInfo, handle, CL_PROGRAM_DEVICES),
                             [&](cl_device_id device) {
                               return ask<cl_build_status>(cl_.clGetProgramBuildInfo, handle, device,
                                                           CL_PROGRAM_BUILD_STATUS) == CL_BUILD_ERROR;
                             });
}

std::string Builds::log_of(Word program) const {
  auto* handle = pointer<_cl_program>(program);
  if (!handle) return {};
  for (cl_device_id device : ask_list<cl_device_id>(cl_.clGetProgramInfo, handle, CL_PROGRAM_DEVICES))
    if (std::string log = ask_text(cl_.clGetProgramBuildInfo, handle, device, CL_PROGRAM_BUILD_LOG);
        !log.empty())
      return log;
  return {};
}

}  // namespace clrepro
