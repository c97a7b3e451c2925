#include "capture/recorder/origins.h"

#include <fmt/core.h>

#include "base/files.h"
#include "capture/recorder/headers.h"
#include "capture/variables.h"
#include "format/quirks.h"
#include "format/trace.h"
#include "guard/guard.h"
#include "model/api.h"
#include "model/programs/source_programs.h"

namespace clrepro {
namespace {

/// The file is a trace of one call, which has the origin.
std::filesystem::path saved_origin(const ChunkId& hash) {
  return cache_folder() / "clrepro/sources" / fmt::format("{:016x}{:016x}", hash.high, hash.low);
}

/// A call's store lasts only until the call is written.
void take_out_of_store(Value& value, const ChunkStore& store) {
  if (value.is<Blob>()) value = store.read(value);
  if (auto* items = value.get<List>())
    for (Value& item : *items) take_out_of_store(item, store);
}

Origin saved_origin_of(const std::string& binary) try {
  const Trace saved = load_trace(saved_origin(hash_chunk(binary.data(), binary.size())));
  const Call* call = saved.steps.empty() ? nullptr : std::get_if<Call>(saved.steps[0].get());
  return call ? read_origin(call->find(Role::binary_origin), *saved.store) : Origin();
} catch (const Error&) {
  return {};
}

}  // namespace

bool BinaryOrigins::concerns(const Function& row) {
  if (!api_of(row.api).traits.driver_compiles_source) return false;
  return row.made == ObjectType::program ||
         (row.arity > 0 && row.params[0].type == ObjectType::program && row.params[0].access != Access::uses);
}

std::vector<Gap> BinaryOrigins::attach_headers(Call& build, ChunkStore& store, const Device* device) {
  const Program* program = state_.program(build.find(Role::program).id());
  if (!program || program->source.is<Null>()) return {};
  std::map<std::string, std::string> embedded;
  for (const Header& header : state_.headers_of(build))
    embedded.emplace(header.name, joined_source(header.source, store));

  GatheredHeaders found = gather_headers(
      joined_source(program->source, store), build.find(Role::options).text(),
      {working_folder_of(application_), device && has_quirk(*device, QuirkKind::working_folder_first)},
      embedded);
  for (const auto& [name, text] : found.includes.headers)
    header_has_asserts_ |= guard::mentions_asserts(text);
  build.replace(Role::includes, to_value(found.includes, store));
  if (build.find(Role::options).is<Bytes>()) build.replace(Role::options, found.options);
  std::vector<Gap> gaps(found.unresolved.size());
  for (std::size_t i = 0; i < gaps.size(); ++i)
    gaps[i].text = fmt::format(
        "the file that `#include {}` names could not be worked out; if the build reaches that line, the "
        "header is missing",
        found.unresolved[i]);
  return gaps;
}

std::vector<Gap> BinaryOrigins::attach_origin(Call& creation, ChunkStore& store) {
  const auto binaries = creation.find(Role::binary).items();
  if (binaries.empty()) return {};
  const auto origin = saved_origin_of(store.read(binaries[0]));
  if (origin.empty()) {
    const std::string text = "a program was loaded as a binary, which ties the trace to this driver";
    if (variable::is_set(variable::from_source)) return {{text, {}, Gap::Kind::binary}};
    return {{text + "; to get its source, record again with --from-source", {}, Gap::Kind::cached_binary}};
  }
  creation.replace(Role::binary_origin, to_value(origin, store));
  return {};
}

void BinaryOrigins::remember(Call call, const ChunkStore& store) {
  call.replace(Role::binary, Null{});
  for (Value& arg : call.args) take_out_of_store(arg, store);
  state_.apply(calls_++, call);
  if (call.meaning() == Meaning::release) state_.forget([](ObjectId, const Object&) { return true; });
}

std::vector<Gap> BinaryOrigins::attach(Call& call, ChunkStore& store, const Device* device) {
  std::vector<Gap> gaps =
      call.row().has(Role::includes) ? attach_headers(call, store, device) : attach_origin(call, store);
  remember(call, store);
  return gaps;
}

void BinaryOrigins::note_binary(ObjectId program, const ChunkId& hash) const {
  const auto origin = steps_of(state_, program, ChunkStore());
  if (origin.empty()) return;
  try {
    const std::filesystem::path path = saved_origin(hash);
    std::filesystem::create_directories(path.parent_path());
    std::filesystem::permissions(path.parent_path(), std::filesystem::perms::owner_all);
    Trace saved;
    Call load = blank_call(saved.metadata.api, Meaning::load_binary);
    load.replace(Role::binary_origin, to_value(origin, *saved.store));
    saved.append(std::move(load));
    save_trace(saved, path);
  } catch (const std::runtime_error&) {
    return;  // a later recording of this binary says that its source is missing
  }
}

}  // namespace clrepro
