#include "base/paths.h"

#include <algorithm>
#include <cctype>

#include "base/files.h"
#include "base/text.h"

namespace clrepro {
namespace {

constexpr std::size_t nowhere = std::string_view::npos;

bool begins_option(std::string_view word) {
  return word.size() > 1 && word[0] == '-' && (word[1] == '-' || is_word_letter(word[1]));
}

/// Where a path without quotes ends, if it goes at least to `end`.
std::size_t end_of_bare_path(std::string_view path, std::size_t end) {
  constexpr int most_spaces = 5;  // in one folder's name
  while (true) {
    end = std::min(path.find_first_of(" \t\r\n\"'`:;,)>]*\\", end), path.size());
    int spaces = 0;
    std::size_t next = end;
    for (; next < path.size() && path[next] != '/'; ++next) {
      const std::string_view rest = path.substr(next + 1);
      const bool parts =
          path[next] == ' ' && (++spaces > most_spaces || begins_option(rest) || rest.starts_with('/') ||
                                rest.starts_with('.') || rest.starts_with('~'));
      if (parts || std::string_view("\t\r\n\"`:;<>*=").find(path[next]) != nowhere) return end;
    }
    // A slash behind a bracket or a quote begins another path.
    if (next == path.size() || std::string_view("([',").find(path[next - 1]) != nowhere) return end;
    end = next;
  }
}

/// `option` is one option with its value, or a path alone.
std::string option_without_folders(std::string_view option) {
  const std::size_t slash = option.find('/');
  if (slash == nowhere) return std::string(option);
  std::size_t begin = 0;
  if (begins_option(option)) {
    const std::size_t mark = option.find_first_of(option.starts_with("-D") ? "=" : "= \t");
    const bool is_joined = mark > slash || (option.starts_with("-I") && option.find_first_of(" \t") != 2);
    begin = is_joined ? std::min<std::size_t>(slash, 2) : mark + 1;
  }
  begin = option.find_first_not_of(" \t\"'\\", begin);
  const bool is_quotient = option.starts_with("-D") && option.find_first_of("(0123456789", begin) == begin;
  if (is_quotient) return std::string(option);
  return std::string(option.substr(0, begin)).append("...").append(option.substr(option.rfind('/')));
}

/// With any extension, such a name is still the device's.
bool is_windows_device(std::string_view part) {
  std::string_view stem = part.substr(0, part.find('.'));
  stem = stem.substr(0, stem.find_last_not_of(' ') + 1);
  if (stem.starts_with("com") || stem.starts_with("lpt"))
    return stem.size() > 3 && std::string_view("0 1 2 3 4 5 6 7 8 9 ¹ ² ³").find(stem.substr(3)) != nowhere;
  return stem == "con" || stem == "prn" || stem == "aux" || stem == "nul" || stem == "conin$" ||
         stem == "conout$";
}

}  // namespace

bool is_word_letter(char letter) {
  return std::isalnum(static_cast<unsigned char>(letter)) != 0 || letter == '_' || (letter & 0x80) != 0;
}

std::string_view absolute_path_at(std::string_view text, std::size_t at,
                                  const std::vector<std::string>& known) {
  const std::string_view before = text.substr(0, at);
  const std::string_view rest = text.substr(at);
  const bool may_begin =
      at == 0 || std::string_view(" \t\r\n\"'`=(<[{,;:@|>").find(before.back()) != nowhere ||
      before.ends_with("-I") || before.ends_with("-L") || before.ends_with("$HOME") ||
      before.ends_with("${HOME}") || before.ends_with("/*") ||
      (before.ends_with('/') && !before.ends_with("http:/") && !before.ends_with("https:/"));
  if (!may_begin || rest.size() < 2) return {};
  if (rest[0] == '~') {
    // "~/x" and "~ann/x", but not the complement in "~mask/2".
    const std::size_t slash = std::ranges::find_if_not(rest.substr(1), is_word_letter) - rest.begin();
    const bool goes_on = slash + 1 < rest.size() && rest[slash] == '/' &&
                         std::isdigit(static_cast<unsigned char>(rest[slash + 1])) == 0 &&
                         (is_word_letter(rest[slash + 1]) || rest[slash + 1] == '.');
    return goes_on ? rest.substr(0, end_of_bare_path(rest, slash)) : std::string_view();
  }
  const bool is_hidden = rest.size() > 2 && rest[1] == '.' && is_word_letter(rest[2]);
  if (rest[0] != '/' || (!is_word_letter(rest[1]) && !is_hidden)) return {};
  const auto folder = std::ranges::find_if(known, [&](const std::string& name) {
    return rest.starts_with(name) && (rest.size() == name.size() || !is_word_letter(rest[name.size()]));
  });
  std::size_t end = folder == known.end() ? 0 : folder->size();
  if (before.ends_with('"') || before.ends_with('\''))
    end = rest.find_first_of(before.ends_with('"') ? "\"\r\n\\" : "'\"\r\n\\", end);
  const std::string_view path = rest.substr(0, end == nowhere ? end : end_of_bare_path(rest, end));
  return folder != known.end() || path.find('/', 1) != nowhere ? path : std::string_view();
}

std::string last_part(std::string_view path) {
  return std::string(path.substr(path.find_last_of("/\\") + 1));
}

std::string name_beside(std::string_view name, std::string_view operand) {
  return (path_from(name).parent_path() / path_from(operand)).lexically_normal().generic_string();
}

std::string as_windows_sees(std::string_view path) {
  std::string plain(path);
  for (char& letter : plain)
    letter = letter == '\\' ? '/' : static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  return plain;
}

std::string_view windows_path_at(std::string_view text, std::size_t at,
                                 const std::vector<std::string>& known) {
  const std::string_view before = text.substr(0, at);
  const std::string_view rest = text.substr(at, 4096);
  const bool has_drive = rest.size() > 3 && std::isalpha(static_cast<unsigned char>(rest[0])) != 0 &&
                         rest[1] == ':' && (rest[2] == '\\' || (rest[2] == '/' && rest[3] != '/'));
  const std::size_t server = rest.starts_with("\\\\") ? rest.find_first_not_of('\\') : nowhere;
  if (!has_drive && (server == nowhere || !is_word_letter(rest[server]))) return {};
  if (at > 0 && (is_word_letter(before.back()) || before.back() == '\\') && !before.ends_with("-I"))
    return {};

  const std::string plain = as_windows_sees(rest);
  std::size_t end = 2;
  for (const std::string& folder : known)
    if (plain.starts_with(as_windows_sees(folder))) end = std::max(end, folder.size());
  if (before.ends_with('"') || before.ends_with('\''))
    end = plain.find_first_of(before.ends_with('"') ? "\"\r\n" : "'\"\r\n", end);
  if (end != nowhere) end = end_of_bare_path(plain, end);
  // The backslash before a quote is not the path's. One separator alone is an escape in a string.
  std::string_view path = rest.substr(0, end);
  if (path.size() < rest.size() && rest[path.size()] == '"')
    path = path.substr(0, path.find_last_not_of('\\') + 1);
  const std::size_t first_name = path.find_first_not_of("\\/", has_drive ? 2 : server);
  const bool has_second_name = path.find_first_of("\\/", first_name) != nowhere;
  return has_second_name && is_word_letter(path[first_name]) ? path : std::string_view();
}

bool is_plain_windows_name(std::string_view name) {
  if (name.find_first_of("\\:*?\"<>|") != nowhere || printable(name) != name) return false;
  const std::string plain = as_windows_sees(name);
  for (std::size_t begin = 0, end = 0; begin < plain.size(); begin = end + 1) {
    end = std::min(plain.find('/', begin), plain.size());
    const std::string_view part = std::string_view(plain).substr(begin, end - begin);
    if (part.ends_with(' ') || (part.ends_with('.') && part != ".") || is_windows_device(part)) return false;
  }
  return true;
}

std::string without_folders(std::string_view given) {
  std::string options(given);
  for (std::size_t at = 0; at < options.size(); ++at)
    std::replace(&options[at], &options[at] + windows_path_at(given, at, {}).size(), '\\', '/');
  std::string result;
  std::size_t begin = 0;
  bool quoted = false;
  for (std::size_t at = 0; at < options.size(); ++at) {
    if (options[at] == '"') quoted = !quoted;
    if (quoted || (options[at] != ' ' && options[at] != '\t') || !begins_option(given.substr(at + 1)))
      continue;
    result += option_without_folders(options.substr(begin, at + 1 - begin));
    begin = at + 1;
  }
  return result + option_without_folders(options.substr(begin));
}

}  // namespace clrepro
