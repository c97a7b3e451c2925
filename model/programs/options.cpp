#include "model/programs/options.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <utility>

#include "base/files.h"
#include "base/system.h"
#include "source/words.h"

namespace clrepro {
namespace {

constexpr std::array<std::string_view, 3> include_options = {"-I", "-isystem", "-iquote"};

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

/// A setting of LLVM's whose value is a number or a truth can name no file and no program.
bool is_llvm_tuning(std::string_view word) {
  if (!word.starts_with("-mllvm -") && !word.starts_with("-mllvm=-")) return false;
  const std::string_view setting = word.substr(7);
  const std::string_view name = setting.substr(0, setting.find('='));
  const std::string_view value = setting.substr(std::min(name.size() + 1, setting.size()));
  const auto names = [&](std::string_view part) { return name.find(part) != name.npos; };
  return name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-_") == name.npos &&
         (value == "true" || value == "false" || value.find_first_not_of("0123456789") == value.npos) &&
         std::ranges::none_of(std::array{"load", "plugin", "view", "exec", "path", "test-changed"}, names);
}

bool is_portable(const std::string& option) {
  const std::string word = unquoted(option);
  if (on_windows && !word.starts_with("-D") && option.find_first_of("\\:") != std::string::npos) return false;
  // "-include NAME" is how the recorder spells a header that it has put in the trace.
  if (word.starts_with("-include ")) return stays_inside(word.substr(9)) && !hides_an_option(word);
  return is_llvm_tuning(option) || (!hides_an_option(word) && (word.starts_with("-D") || is_harmless(word)));
}

/// Parts of `options`.
std::vector<std::string_view> option_spans(std::string_view options) {
  constexpr std::array<std::string_view, 11> with_operand = {
      "-I", "-D", "-U", "-x", "-o", "-s", "-include", "-isystem", "-iquote", "-Xclang", "-mllvm"};
  std::vector<std::string_view> spans;
  for (std::size_t at = 0; at < options.size(); ++at) {
    const std::size_t begin = at;
    for (bool quoted = false; at < options.size() && (quoted || !is_space(options[at])); ++at) {
      if (options[at] == '"') quoted = !quoted;
      if (options[at] == '\\' && at + 1 < options.size()) ++at;
    }
    if (at == begin) continue;
    if (!spans.empty() && std::ranges::count(with_operand, spans.back()) != 0)
      spans.back() = {spans.back().begin(), options.begin() + at};
    else
      spans.push_back(options.substr(begin, at - begin));
  }
  return spans;
}

/// With one space between its name and its operand.
std::string option_of(std::string_view span) {
  const auto* space = std::ranges::find_if(span, is_space);
  const std::string_view name(span.begin(), space);
  if (space == span.end() || name.find_first_of("\"\\") != name.npos) return std::string(span);
  return std::string(name) + ' ' + std::string(std::find_if_not(space, span.end(), is_space), span.end());
}

struct MovedFolder {
  std::string option;
  std::string folder;
  bool quoted = false;
};

/// Drivers have bugs in how they read quotes, and spaces within them, so both are kept.
MovedFolder with_folder(std::string_view span, std::string folder) {
  const std::string_view name =
      *std::ranges::find_if(include_options, [&](auto known) { return span.starts_with(known); });
  const std::size_t operand = std::min(span.find_first_not_of(" \t\r\n", name.size()), span.size());
  const std::string_view rest = span.substr(operand);
  std::string_view quote;
  for (const std::string_view mark : {"\"", "'", "\\\""})
    if (rest.size() >= 2 * mark.size() && rest.starts_with(mark) && rest.ends_with(mark)) quote = mark;
  if (quote == "\"" && rest.find(' ') != rest.npos) folder += " dir";
  return {std::string(span.substr(0, operand)).append(quote).append(folder).append(quote), folder,
          !quote.empty()};
}

}  // namespace

std::vector<std::string> split_options(std::string_view options) {
  std::vector<std::string> words;
  for (const std::string_view span : option_spans(options)) words.push_back(option_of(span));
  return words;
}

std::string join_options(const std::vector<std::string>& options) {
  return fmt::to_string(fmt::join(options, " "));
}

void set_options(Call& build, const std::vector<std::string>& options) {
  build.replace(Role::options, options.empty() ? Value() : Value(join_options(options)));
}

std::vector<std::string> without_macros(std::string_view options) {
  std::vector<std::string> kept = split_options(options);
  std::erase_if(kept, [](const std::string& option) {
    return source::one_of(option.substr(0, 2), "-D -U -I") || option.starts_with("-include");
  });
  return kept;
}

std::string option_operand(std::string_view option, std::string_view name) {
  option.remove_prefix(std::min(option.find_first_not_of(' ', name.size()), option.size()));
  const bool quoted = option.size() >= 2 && (option.front() == '"' || option.front() == '\'') &&
                      option.back() == option.front();
  if (quoted) option = option.substr(1, option.size() - 2);
  std::string text;
  for (std::size_t i = 0; i < option.size(); ++i)
    if (option[i] != '\\' || i + 1 == option.size() || (option[i + 1] != '"' && option[i + 1] != ' '))
      text += option[i];
  return text;
}

std::optional<std::string> include_folder(std::string_view option) {
  for (const std::string_view name : include_options)
    if (option.starts_with(name)) return option_operand(option, name);
  return std::nullopt;
}

std::vector<std::string> definitions_in(std::string_view options) {
  std::vector<std::string> definitions;
  for (const std::string& option : split_options(options)) {
    if (!option.starts_with("-D")) continue;
    std::string& definition = definitions.emplace_back(option_operand(option, "-D"));
    const std::size_t sign = definition.find('=');
    if (sign == std::string::npos)
      definition += " 1";
    else
      definition[sign] = ' ';
  }
  return definitions;
}

std::string loose_math_option(std::string_view options) {
  for (const std::string& option : split_options(options))
    if (source::one_of(option,
                       "-cl-fast-relaxed-math -cl-unsafe-math-optimizations -cl-finite-math-only "
                       "-cl-mad-enable -cl-no-signed-zeros -cl-denorms-are-zero"))
      return option;
  return "";
}

std::vector<std::string> portable_options(std::string_view options) {
  std::vector<std::string> words = split_options(options);
  std::erase_if(words, [](const std::string& word) { return !is_portable(word); });
  return words;
}

ReplayedOptions replayed_options(std::string_view options, const Includes& includes,
                                 const std::string& folder,
                                 const std::function<bool(const std::string&)>& wanted) {
  ReplayedOptions replayed;
  bool has_plain_folder = false;
  const char* copied = options.data();
  for (const std::string_view span : option_spans(options)) {
    const std::string option = option_of(span);
    const std::string_view space(std::exchange(copied, span.end()), span.begin());
    if (include_folder(option)) {
      const MovedFolder moved = with_folder(span, folder);
      replayed.text.append(space).append(moved.option);
      if (std::ranges::count(replayed.folders, moved.folder) == 0) replayed.folders.push_back(moved.folder);
      has_plain_folder |= !moved.quoted && option.starts_with("-I");
    } else if (!is_portable(option)) {
      replayed.unsafe.push_back(option);
    } else if (!wanted || wanted(option)) {
      replayed.text.append(space).append(span);
    }
  }
  replayed.text.append(copied, options.end());
  if (!includes.headers.empty() && !has_plain_folder &&
      (!includes.found_by_options || replayed.folders.empty())) {
    replayed.text += (replayed.text.empty() ? "-I " : " -I ") + folder;
    if (std::ranges::count(replayed.folders, folder) == 0) replayed.folders.push_back(folder);
  }
  return replayed;
}

}  // namespace clrepro
