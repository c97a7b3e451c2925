#include "report/opencl/programs.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/files.h"
#include "format/text.h"
#include "report/opencl/literals.h"

namespace clrepro::c {
namespace {

constexpr long most_lines_inline = 40;
constexpr std::size_t longest_inline = 4000;  // C99 promises no longer string
/// Of all sources and headers, repeats included. A small trace can name one large text very often.
constexpr std::uint64_t most_text = std::uint64_t{2} << 30;

bool has_whole_source(const Call& call) {
  const auto parts = call.arg("strings").items();
  return !call.failed() && !parts.empty() &&
         std::ranges::none_of(parts, [](const Value& part) { return part.is<Null>() || part.is<Invalid>(); });
}

}  // namespace

// Source runs on any driver and can be read.
std::optional<Origin> Programs::usable_origin(ObjectId program) const {
  const auto maker = survey_.makers.find(program);
  if (maker == survey_.makers.end() || survey_.stay_binary.contains(program)) return std::nullopt;
  return read_origin(maker->second->arg("origin"), *unit_.trace.store);
}

void Programs::give_source(Draft& draft, const std::string& source) {
  const bool has_zero = source.find('\0') != std::string::npos;
  draft.arg("count") = "1";
  draft.arg("lengths") = has_zero || source.empty() ? fmt::format("&(size_t){{{}}}", source.size()) : "NULL";
  const long lines = std::ranges::count(source, '\n');
  if (lines > (unit_.style.terse ? 1 : most_lines_inline) || source.size() > longest_inline) {
    draft.arg("strings") =
        fmt::format("&(const char *){{{}}}", unit_.loaded(unit_.trace.store->put(source), "kernels", ".cl"));
    return;
  }
  std::string& variable = sources_[source];
  if (variable.empty()) {
    variable = unit_.fresh_name("source");
    unit_.texts += fmt::format("static const char *{} ={};\n\n", variable, lines_literal(source));
  }
  draft.arg("strings") = "&" + variable;
}

std::string Programs::folder_for(const Includes& includes) {
  std::map<std::string, std::string> headers;
  for (const auto& [name, text] : includes.headers) headers[name] = apply_redirects(text, name, includes);
  std::string& folder = folders_[headers];
  if (folder.empty()) {
    folder = unit_.fresh_name("include");
    for (const auto& [name, text] : headers)
      unit_.files[(std::filesystem::path(folder) / name).lexically_normal()] = unit_.trace.store->put(text);
  }
  return folder;
}

void Programs::give_options(Draft& draft) {
  const Call& call = draft.call;
  const std::optional<Origin> origin = usable_origin(call.arg("program").id());
  const Includes includes =
      origin ? origin->includes : read_includes(call.arg("includes"), *unit_.trace.store);
  std::vector<std::string> words =
      portable_options(origin ? origin->options : call.arg(Role::options).text());
  if (!includes.headers.empty()) words.insert(words.begin(), "-I " + folder_for(includes));
  std::string options;
  for (const std::string& word : words) options += (options.empty() ? "" : " ") + word;
  if (!options.empty() || call.arg(Role::options).is<Bytes>()) draft.arg("options") = string_literal(options);
}

void Programs::adapt(Draft& draft) {
  const Call& call = draft.call;
  if (call.row().trait != Trait::build && call.row().made != ObjectType::program) return;
  const ChunkStore& store = *unit_.trace.store;
  const ObjectId program = call.result.is<Handle>() ? call.result.id() : call.arg("program").id();
  for (const auto& calls : {&survey_.makers, &survey_.builds})
    if (const auto found = calls->find(program); found != calls->end())
      for (const Value& arg : found->second->args)
        for_each_value(arg, [&](const Value& part) { text_size_ += part.data_size(); });
  for_each_value(call.arg("includes"), [&](const Value& part) { text_size_ += part.data_size(); });
  if (text_size_ > most_text)
    throw Error(
        fmt::format("the trace has more than {} of kernel source; minimize it first", human_size(most_text)));

  if (call.row().trait == Trait::build) return give_options(draft);
  if (call.function == FunctionId::clCreateProgramWithSource && has_whole_source(call)) {
    const auto build = survey_.builds.find(program);
    const Includes includes =
        build == survey_.builds.end() ? Includes{} : read_includes(build->second->arg("includes"), store);
    give_source(draft, apply_redirects(source_of(call, store), "", includes));
  } else if (const std::optional<Origin> origin = usable_origin(program)) {
    Call from_source =
        make_call(FunctionId::clCreateProgramWithSource, {{"context", call.arg("context")}}, program);
    from_source.index = call.index;
    draft = Draft(std::move(from_source));
    give_source(draft, apply_redirects(origin->source, "", origin->includes));
  }
}

}  // namespace clrepro::c
