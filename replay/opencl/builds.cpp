#include "replay/opencl/builds.h"

#include <fmt/core.h>

#include "base/files.h"
#include "format/opencl/query.h"
#include "guard/guard.h"
#include "model/api.h"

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
  const auto program = were_binaries_.find(call.find(Role::program).id());
  const bool was_binary = program != were_binaries_.end();
  const Includes includes =
      was_binary ? program->second.includes : read_includes(call.find(Role::includes), store_);
  if (!was_binary && !call.find(Role::options).is<Bytes>() && includes.headers.empty()) return;
  std::string options =
      adaptation_.adapt_options(was_binary ? program->second.options : call.find(Role::options).text());
  note_source(options);
  if (!includes.headers.empty()) options += (options.empty() ? "-I " : " -I ") + unpack_headers(includes);
  call.replace(Role::options, options);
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
  const auto origin = read_origin(call.find(Role::binary_origin), store_);
  if (origin && adaptation_.needed()) {
    adaptation_.note("a program is built from its source, in place of the recorded driver's binary");
    Call from_source = api_of(call).load_source(call.find(Role::context).id(), {});
    set_source(from_source, origin->source, store_);
    call.function = from_source.function;
    call.args = std::move(from_source.args);
    were_binaries_[call.result.id()] = *origin;
  }
  uses_floats_ |= call.meaning() != Meaning::load_source;
  note_source(joined_source(call.find(Role::source), store_));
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
