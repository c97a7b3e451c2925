#include "capture/recorder/origins.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/files.h"
#include "capture/recorder/headers.h"
#include "capture/variables.h"
#include "format/quirks.h"
#include "format/trace.h"
#include "guard/guard.h"

namespace clrepro {
namespace {

/// The file is a trace of one call, which has the origin.
std::filesystem::path saved_origin(const ChunkId& hash) {
  const std::filesystem::path cache = variable::is_set("XDG_CACHE_HOME")
                                          ? variable::text("XDG_CACHE_HOME")
                                          : std::filesystem::path(variable::text("HOME")) / ".cache";
  return cache / "clrepro/sources" / fmt::format("{:016x}{:016x}", hash.high, hash.low);
}

std::optional<Origin> origin_of(const std::string& binary) try {
  const Trace saved = load_trace(saved_origin(hash_chunk(binary.data(), binary.size())));
  const Call* call = saved.steps.empty() ? nullptr : std::get_if<Call>(saved.steps[0].get());
  return call ? read_origin(call->arg("origin"), *saved.store) : std::nullopt;
} catch (const Error&) {
  return std::nullopt;
}

}  // namespace

bool BinaryOrigins::concerns(const Function& row) {
  return row.made == ObjectType::program ||
         (row.arity > 0 && row.params[0].type == ObjectType::program && row.params[0].access != Access::uses);
}

std::vector<std::string> BinaryOrigins::attach_headers(Call& call, Program& program, ChunkStore& store,
                                                       const Device* device) {
  std::map<std::string, std::string> embedded;
  const auto headers = call.arg("input_headers").items();
  const auto names = call.arg("header_include_names").items();
  for (std::size_t i = 0; i < std::min(headers.size(), names.size()); ++i)
    if (const auto header = programs_.find(headers[i].id());
        header != programs_.end() && header->second.origin)
      embedded.emplace(names[i].text(), header->second.origin->source);

  Origin& origin = *program.origin;
  GatheredHeaders found =
      gather_headers(origin.source, call.arg(Role::options).text(),
                     {folder_, device && has_quirk(*device, QuirkKind::working_folder_first)}, embedded);
  for (const auto& [name, text] : found.includes.headers)
    header_has_asserts_ |= guard::mentions_asserts(text);
  call.edit("includes") = to_value(found.includes, store);
  if (call.arg(Role::options).is<Bytes>()) call.edit("options") = found.options;
  origin.options = std::move(found.options);
  origin.includes = std::move(found.includes);
  for (auto& [name, text] : embedded)
    if (stays_inside(name)) origin.includes.headers[name] = std::move(text);
  for (std::string& operand : found.unresolved)
    operand = fmt::format(
        "the file that `#include {}` names could not be worked out; if the build reaches that line, the "
        "header is missing",
        operand);
  return found.unresolved;
}

std::vector<std::string> BinaryOrigins::attach(Call& call, ChunkStore& store, const Device* device) {
  if (call.row().made == ObjectType::program) {
    Program& made = programs_[call.result.id()];
    made.from_source = call.function == FunctionId::clCreateProgramWithSource;
    if (made.from_source) made.origin = Origin{source_of(call, store)};
    if (const auto inputs = call.arg("input_programs").items();
        inputs.size() == 1 && programs_.contains(inputs[0].id()))
      made.origin = programs_.at(inputs[0].id()).origin;
    const auto binaries = call.arg("binaries").items();
    if (binaries.empty()) return {};
    made.origin = origin_of(store.read(binaries[0]));
    if (!made.origin)
      return {
          "a program was loaded as a binary, which ties the trace to this driver; to get its source, record "
          "again with --from-source"};
    call.edit("origin") = to_value(*made.origin, store);
    return {};
  }
  const auto found = programs_.find(call.args[0].id());
  if (found == programs_.end()) return {};
  Program& program = found->second;
  if (call.row().trait == Trait::build && program.from_source)
    return attach_headers(call, program, store, device);
  const Access access = call.row().params[0].access;
  if (access == Access::retains) ++program.references;
  if (access == Access::releases && --program.references == 0) programs_.erase(found);
  return {};
}

void BinaryOrigins::note_binary(ObjectId program, const ChunkId& hash) const {
  const auto found = programs_.find(program);
  if (found == programs_.end() || !found->second.origin) return;
  try {
    const std::filesystem::path path = saved_origin(hash);
    std::filesystem::create_directories(path.parent_path());
    std::filesystem::permissions(path.parent_path(), std::filesystem::perms::owner_all);
    Trace saved;
    saved.append(make_call(FunctionId::clCreateProgramWithBinary,
                           {{"origin", to_value(*found->second.origin, *saved.store)}}));
    save_trace(saved, path);
  } catch (const std::runtime_error&) {
    return;  // a later recording of this binary says that its source is missing
  }
}

}  // namespace clrepro
