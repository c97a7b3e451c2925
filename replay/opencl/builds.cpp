#include "replay/opencl/builds.h"

#include <fmt/core.h>

#include "base/files.h"
#include "format/opencl/query.h"
#include "guard/guard.h"

namespace clrepro {
namespace {

/// Named by its contents and relative, so that a driver's cache knows the build again.
std::string unpack_headers(const Includes& includes) {
  std::string all;
  for (const auto& [name, text] : includes.headers)
    all += name + '\0' + apply_redirects(text, name, includes) + '\0';
  const std::filesystem::path folder = fmt::format("headers-{:016x}", hash_chunk(all.data(), all.size()).low);
  for (const auto& [name, text] : includes.headers) {
    std::filesystem::create_directories((folder / name).parent_path());
    write_file(folder / name, apply_redirects(text, name, includes));
  }
  return folder;
}

}  // namespace

void Builds::note_source(std::string_view text) {
  if (guard::mentions_asserts(text)) guard::watch_asserts();
  for (const std::string_view type : {"float", "double", "half"})
    uses_floats_ = uses_floats_ || text.find(type) != std::string_view::npos;
}

/// Source cannot be changed, so the program is made again.
void Builds::redirect(ObjectId id, const std::string& name, const Includes& includes) {
  const auto program = programs_.find(id);
  Handles::Made* made = handles_.find(id);
  if (program == programs_.end() || !made) return;
  const std::string text = apply_redirects(program->second.origin.source, name, includes);
  if (text == program->second.origin.source) return;
  const char* bytes = text.data();
  const std::size_t size = text.size();
  auto* old = pointer<_cl_program>(made->handle);
  cl_program fresh = cl_.clCreateProgramWithSource(
      ask<cl_context>(cl_.clGetProgramInfo, old, CL_PROGRAM_CONTEXT), 1, &bytes, &size, nullptr);
  for (std::int64_t i = 0; fresh && i < made->references; ++i) {
    if (i > 0) cl_.clRetainProgram(fresh);
    cl_.clReleaseProgram(old);
  }
  if (fresh) made->handle = word(fresh);
}

void Builds::prepare_build(Call& call) {
  const auto program = programs_.find(call.arg("program").id());
  const bool was_binary = program != programs_.end() && program->second.was_binary;
  const Includes includes =
      was_binary ? program->second.origin.includes : read_includes(call.arg("includes"), store_);
  if (!was_binary && !call.arg(Role::options).is<Bytes>() && includes.headers.empty()) return;
  std::string options =
      adaptation_.adapt_options(was_binary ? program->second.origin.options : call.arg(Role::options).text());
  note_source(options);
  if (!includes.headers.empty()) options += (options.empty() ? "-I " : " -I ") + unpack_headers(includes);
  call.edit("options") = options;
  for (const auto& [name, text] : includes.headers) note_source(text);
  redirect(call.arg("program").id(), "", includes);
  const auto headers = call.arg("input_headers").items();
  const auto names = call.arg("header_include_names").items();
  for (std::size_t i = 0; i < std::min(headers.size(), names.size()); ++i)
    redirect(headers[i].id(), std::string(names[i].text()), includes);
}

void Builds::prepare(Call& call) {
  if (call.row().trait == Trait::build) {
    for (const Value& name : call.arg("header_include_names").items())
      if (name.is<Bytes>() && !name.text().empty() && !stays_inside(name.text()))
        throw Obstacle{
            "the name of a header given to clCompileProgram leads out of its folder, and drivers write such "
            "headers to files"};
    return prepare_build(call);
  }
  const auto origin = read_origin(call.arg("origin"), store_);
  if (origin && adaptation_.needed()) {
    adaptation_.note("a program is built from its source, in place of the recorded driver's binary");
    Call from_source = make_call(FunctionId::clCreateProgramWithSource, {{"context", call.arg("context")}});
    set_source(from_source, origin->source, store_);
    call.function = from_source.function;
    call.args = std::move(from_source.args);
    programs_[call.result.id()] = {*origin, true};
  } else if (call.function == FunctionId::clCreateProgramWithSource) {
    programs_[call.result.id()].origin.source = source_of(call, store_);
  } else {
    uses_floats_ = true;
    return;
  }
  note_source(programs_[call.result.id()].origin.source);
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
