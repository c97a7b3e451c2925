#include "report/export/opencl/programs.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/files.h"
#include "format/text.h"
#include "model/programs/options.h"
#include "report/export/literals.h"

namespace clrepro::c {
namespace {

constexpr long most_lines_inline = 40;
constexpr std::size_t longest_inline = 4000;  // C99 promises no longer string
/// Of all sources and headers, repeats included. A small trace can name one large text very often.
constexpr std::uint64_t most_text = std::uint64_t{2} << 30;

bool has_whole_source(const Call& call) {
  const auto parts = call.find(Role::source).items();
  return !call.failed() && !parts.empty() &&
         std::ranges::none_of(parts, [](const Value& part) { return part.is<Null>() || part.is<Invalid>(); });
}

}  // namespace

void ProgramWriter::give_source(PendingCall& pending, const std::string& source) {
  const bool has_zero = source.find('\0') != std::string::npos;
  pending.set(Role::source_count, "1");
  pending.set(Kind::lengths,
              has_zero || source.empty() ? fmt::format("&(size_t){{{}}}", source.size()) : "NULL");
  const long lines = std::ranges::count(source, '\n');
  if (lines > (file_.style.terse ? 1 : most_lines_inline) || source.size() > longest_inline) {
    pending.set(Role::source, fmt::format("&(const char *){{{}}}",
                                          file_.loaded(file_.trace.store->put(source), "kernels", ".cl")));
    return;
  }
  std::string& variable = sources_[source];
  if (variable.empty()) {
    variable = file_.fresh_name("source");
    file_.texts += fmt::format("static const char *{} ={};\n\n", variable, lines_literal(source));
  }
  pending.set(Role::source, "&" + variable);
}

std::string ProgramWriter::folder_for(const Includes& includes) {
  std::map<std::string, std::string> headers;
  for (const auto& [name, text] : includes.headers) headers[name] = apply_redirects(text, name, includes);
  if (headers.empty()) return "include";
  std::string& folder = folders_[headers];
  if (folder.empty()) folder = file_.fresh_name("include");
  return folder;
}

void ProgramWriter::give_options(PendingCall& pending) {
  const Call& call = pending.call;
  const Includes includes = read_includes(call.find(Role::includes), *file_.trace.store);
  const ReplayedOptions options =
      replayed_options(call.find(Role::options).text(), includes, folder_for(includes));
  for (const std::string& folder : options.folders)
    for (const auto& [name, text] : includes.headers)
      file_.files[(std::filesystem::path(folder) / name).lexically_normal().generic_string()] =
          file_.trace.store->put(apply_redirects(text, name, includes));
  for (const std::string& option : options.unsafe) {
    file_.left_out.insert(option);
    file_.add(
        fmt::format("/* Left out, since it could read, write or load a file: {} */", comment_text(option)));
  }
  if (!options.text.empty() || call.find(Role::options).is<Bytes>())
    pending.set(Role::options, string_literal(options.text));
}

void ProgramWriter::adapt(PendingCall& pending) {
  const Call& call = pending.call;
  if (call.row().trait != Trait::build && call.row().made != ObjectType::program) return;
  const ChunkStore& store = *file_.trace.store;
  const ObjectId program = call.result.is<Handle>() ? call.result.id() : call.find(Role::program).id();
  const Program* known = lookahead_.last_state.program(program);
  const Value first_includes = known && !known->builds.empty() ? known->builds.front().includes : Value();
  for (const Value& texts : {known ? known->source : Value(), first_includes, call.find(Role::includes)})
    for_each_value(texts, [&](const Value& part) { text_size_ += part.data_size(); });
  if (text_size_ > most_text)
    throw Error(
        fmt::format("the trace has more than {} of kernel source; minimize it first", human_size(most_text)));

  if (call.row().trait == Trait::build) return give_options(pending);
  if (call.meaning() == Meaning::load_source && has_whole_source(call)) {
    give_source(pending, apply_redirects(joined_source(call.find(Role::source), store), "",
                                         read_includes(first_includes, store)));
  }
}

}  // namespace clrepro::c
