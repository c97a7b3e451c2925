#include "model/program.h"

#include <algorithm>
#include <array>

#include "base/files.h"

namespace clrepro {
namespace {

/// An item of a list, or Null.
const Value& item(const Value& list, std::size_t position) {
  static const Value null;
  return position < list.items().size() ? list.items()[position] : null;
}

bool is_space(char c) { return c == ' ' || (c >= '\t' && c <= '\r'); }

bool starts_with_any(std::string_view word, std::initializer_list<std::string_view> prefixes) {
  return std::ranges::any_of(prefixes, [&](std::string_view prefix) { return word.starts_with(prefix); });
}

/// Drivers differ on quotes, so an option is judged as a driver that drops them would see it.
std::string unquoted(std::string word) {
  std::erase_if(word, [](char c) { return c == '"' || c == '\'' || c == '\\'; });
  return word;
}

/// Without a slash or ".." a word can name no file outside the replay's scratch folder; the prefixes reach
/// the compiler's plug-ins, inputs and outputs.
bool is_harmless(std::string_view word) {
  if (word.starts_with("--")) word.remove_prefix(1);
  return word.find('/') == std::string_view::npos && word.find("..") == std::string_view::npos &&
         !starts_with_any(
             word, {"-I",       "-X",       "-B",      "-M",         "-o",      "@",        "-include",
                    "-imacros", "-isystem", "-iquote", "-idirafter", "-mllvm",  "-fplugin", "-fpass-plugin",
                    "-load",    "-plugin",  "-save",   "-dump",      "-config", "-Wl,",     "-Wp,",
                    "-Wa,"});
}

/// A word inside a quoted definition may become an option.
bool hides_an_option(std::string_view definition) {
  for (std::size_t at = 1; at + 1 < definition.size(); ++at) {
    const auto next = static_cast<unsigned char>(definition[at + 1]);
    const bool is_option =
        definition[at] == '@' || (definition[at] == '-' && (std::isalpha(next) != 0 || next == '-'));
    if (is_space(definition[at - 1]) && is_option && !is_harmless(definition.substr(at))) return true;
  }
  return false;
}

}  // namespace

Includes read_includes(const Value& value, const ChunkStore& store) {
  Includes includes;
  for (const Value& header : item(value, 0).items()) {
    const std::string name(item(header, 0).text());
    if (!stays_inside(name)) throw Error("the trace has a header whose name leads out of its folder");
    includes.headers[name] = store.read(item(header, 1));
  }
  for (const Value& redirect : item(value, 1).items())
    if (const std::string name(item(redirect, 2).text()); includes.headers.contains(name))
      includes.redirects[{std::string(item(redirect, 0).text()), std::string(item(redirect, 1).text())}] =
          name;
  return includes;
}

std::optional<Origin> read_origin(const Value& value, const ChunkStore& store) {
  if (value.items().empty()) return std::nullopt;
  return Origin{store.read(item(value, 0)), std::string(item(value, 1).text()),
                read_includes(item(value, 2), store)};
}

Value to_value(const Includes& includes, ChunkStore& store) {
  if (includes.headers.empty()) return Null{};
  List headers;
  List redirects;
  for (const auto& [name, text] : includes.headers) headers.emplace_back(List{name, store.put(text)});
  for (const auto& [from, name] : includes.redirects)
    redirects.emplace_back(List{from.first, from.second, name});
  return List{std::move(headers), std::move(redirects)};
}

Value to_value(const Origin& origin, ChunkStore& store) {
  return List{store.put(origin.source), origin.options, to_value(origin.includes, store)};
}

std::string joined_source(const Value& texts, const ChunkStore& store) {
  std::string source;
  for (const Value& part : texts.items()) source += store.read(part);
  return source;
}

void set_source(Call& call, std::string_view text, ChunkStore& store) {
  const auto creation = call.as<Meaning::load_source>();
  creation[Role::source_count] = Number{1};
  creation[Role::source] = List{store.put(text)};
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

std::vector<std::string> split_options(std::string_view options) {
  constexpr std::array<std::string_view, 11> with_operand = {
      "-I", "-D", "-U", "-x", "-o", "-s", "-include", "-isystem", "-iquote", "-Xclang", "-mllvm"};
  std::vector<std::string> words;
  for (std::size_t at = 0; at < options.size(); ++at) {
    const std::size_t begin = at;
    for (bool quoted = false; at < options.size() && (quoted || !is_space(options[at])); ++at) {
      if (options[at] == '"') quoted = !quoted;
      if (options[at] == '\\' && at + 1 < options.size()) ++at;
    }
    if (at == begin) continue;
    if (!words.empty() && std::ranges::find(with_operand, words.back()) != with_operand.end())
      words.back() += ' ';
    else
      words.emplace_back();
    words.back() += options.substr(begin, at - begin);
  }
  return words;
}

std::vector<std::string> portable_options(std::string_view options) {
  std::vector<std::string> words = split_options(options);
  std::erase_if(words, [](const std::string& quoted) {
    const std::string word = unquoted(quoted);
    // "-include NAME" is how the recorder spells a header that it has put in the trace.
    if (word.starts_with("-include ")) return !stays_inside(word.substr(9)) || hides_an_option(word);
    return hides_an_option(word) || !(word.starts_with("-D") || is_harmless(word));
  });
  return words;
}

}  // namespace clrepro
