#include "report/opencl/programs.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/files.h"
#include "format/text.h"
#include "model/api.h"
#include "report/opencl/literals.h"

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

// Source runs on any driver and can be read.
std::optional<Origin> ProgramWriter::usable_origin(ObjectId program) const {
  const Program* known = lookahead_.last_state.program(program);
  if (!known || lookahead_.stay_binary.contains(program)) return std::nullopt;
  return read_origin(known->origin, *file_.trace.store);
}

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
  std::string& folder = folders_[headers];
  if (folder.empty()) {
    folder = file_.fresh_name("include");
    for (const auto& [name, text] : headers)
      file_.files[(std::filesystem::path(folder) / name).lexically_normal()] = file_.trace.store->put(text);
  }
  return folder;
}

void ProgramWriter::give_options(PendingCall& pending) {
  const Call& call = pending.call;
  const std::optional<Origin> origin = usable_origin(call.find(Role::program).id());
  const Includes includes =
      origin ? origin->includes : read_includes(call.find(Role::includes), *file_.trace.store);
  std::vector<std::string> words =
      portable_options(origin ? origin->options : call.find(Role::options).text());
  if (!includes.headers.empty()) words.insert(words.begin(), "-I " + folder_for(includes));
  std::string options;
  for (const std::string& word : words) options += (options.empty() ? "" : " ") + word;
  if (!options.empty() || call.find(Role::options).is<Bytes>())
    pending.set(Role::options, string_literal(options));
}

void ProgramWriter::adapt(PendingCall& pending) {
  const Call& call = pending.call;
  if (call.row().trait != Trait::build && call.row().made != ObjectType::program) return;
  const ChunkStore& store = *file_.trace.store;
  const ObjectId program = call.result.is<Handle>() ? call.result.id() : call.find(Role::program).id();
  const Program* known = lookahead_.last_state.program(program);
  const Value first_includes = known && !known->builds.empty() ? known->builds.front().includes : Value();
  for (const Value& texts : {known ? known->source : Value(), known ? known->origin : Value(), first_includes,
                             call.find(Role::includes)})
    for_each_value(texts, [&](const Value& part) { text_size_ += part.data_size(); });
  if (text_size_ > most_text)
    throw Error(
        fmt::format("the trace has more than {} of kernel source; minimize it first", human_size(most_text)));

  if (call.row().trait == Trait::build) return give_options(pending);
  if (call.meaning() == Meaning::load_source && has_whole_source(call)) {
    give_source(pending, apply_redirects(joined_source(call.find(Role::source), store), "",
                                         read_includes(first_includes, store)));
  } else if (const std::optional<Origin> origin = usable_origin(program)) {
    Call from_source = api_of(call).load_source(call.find(Role::context).id(), program);
    from_source.index = call.index;
    pending = PendingCall(std::move(from_source));
    give_source(pending, apply_redirects(origin->source, "", origin->includes));
  }
}

}  // namespace clrepro::c
