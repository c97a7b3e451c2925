#include "model/programs/build_steps.h"

#include <algorithm>
#include <array>

#include "base/files.h"

namespace clrepro {
namespace {

constexpr std::array step_sorts = {Meaning::build, Meaning::compile, Meaning::link};

/// An item of a list, or Null.
const Value& item(const Value& list, std::size_t position) {
  static const Value null;
  return position < list.items().size() ? list.items()[position] : null;
}

}  // namespace

Includes read_includes(const Value& value, const ChunkStore& store) {
  Includes includes;
  for (const Value& header : item(value, 0).items()) {
    const std::string name(item(header, 0).text());
    if (!stays_inside(name))
      throw Error(
          "the trace has a header whose name leads out of its folder, or is no file's on this system");
    includes.headers[name] = store.read(item(header, 1));
  }
  for (const Value& redirect : item(value, 1).items())
    if (const std::string name(item(redirect, 2).text()); includes.headers.contains(name))
      includes.redirects[{std::string(item(redirect, 0).text()), std::string(item(redirect, 1).text())}] =
          name;
  includes.found_by_options = item(value, 2).number() != 0;
  return includes;
}

// The value is the last step: its source, options and includes, and unless it is a plain build also its sort,
// its count of inputs and a list of the earlier steps.
Origin read_origin(const Value& value, const ChunkStore& store) {
  Origin origin;
  const auto add = [&](const Value& step) {
    origin.push_back({store.read(item(step, 0)), std::string(item(step, 1).text()),
                      read_includes(item(step, 2), store),
                      step_sorts.at(item(step, 3).number() % step_sorts.size()),
                      static_cast<std::size_t>(item(step, 4).number())});
  };
  for (const Value& earlier : item(value, 5).items()) add(earlier);
  if (!value.items().empty()) add(value);
  return origin;
}

Value to_value(const Includes& includes, ChunkStore& store) {
  if (includes.headers.empty()) return Null{};
  List headers;
  List redirects;
  for (const auto& [name, text] : includes.headers) headers.emplace_back(List{name, store.put(text)});
  for (const auto& [from, name] : includes.redirects)
    redirects.emplace_back(List{from.first, from.second, name});
  List whole{std::move(headers), std::move(redirects)};
  if (includes.found_by_options) whole.emplace_back(Number{1});
  return whole;
}

Value to_value(const Origin& origin, ChunkStore& store) {
  List steps;
  for (const BuildStep& step : origin) {
    List fields{store.put(step.source), step.options, to_value(step.includes, store)};
    const std::uint64_t sort = std::ranges::find(step_sorts, step.meaning) - step_sorts.begin();
    if (step.meaning != Meaning::build) fields.insert(fields.end(), {Number{sort}, Number{step.inputs}});
    steps.emplace_back(std::move(fields));
  }
  if (steps.empty()) return Null{};
  List last = std::move(*steps.back().get<List>());
  steps.pop_back();
  if (!steps.empty()) last.emplace_back(std::move(steps));
  return last;
}

std::string joined_source(const Value& texts, const ChunkStore& store) {
  std::string source;
  for (const Value& part : texts.items()) source += store.read(part);
  return source;
}

void set_source(Call& call, std::string_view text, ChunkStore& store) {
  const auto creation = call.as<Meaning::load_source>();
  creation[Role::source_count] = Number{1};
  // Some drivers refuse an empty string.
  creation[Role::source] = List{store.put(text.empty() ? "\n" : text)};
  if (const auto lengths = call.row().find(Kind::lengths))
    call.args[*lengths] =
        text.find('\0') == std::string_view::npos ? Value() : Value(List{Number{text.size()}});
}

std::string apply_redirects(std::string_view text, const std::string& name, const Includes& includes) {
  if (includes.redirects.empty()) return std::string(text);
  std::string result;
  std::size_t copied = 0;
  for (const IncludeLine& line : find_includes(text)) {
    const auto redirect = includes.redirects.find({name, line.operand});
    if (redirect == includes.redirects.end()) continue;
    result += text.substr(copied, line.begin - copied);
    result += "#include \"" + redirect->second + '"';
    result.append(std::ranges::count(text.substr(line.begin, line.end - line.begin), '\n'), '\n');
    copied = line.end;
  }
  return result += text.substr(copied);
}

}  // namespace clrepro
