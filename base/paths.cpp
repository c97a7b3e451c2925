#include "base/paths.h"

#include <algorithm>
#include <cctype>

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
      const bool parts = path[next] == ' ' && (++spaces > most_spaces || begins_option(rest) ||
                                               rest.starts_with('/') || rest.starts_with('.'));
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

}  // namespace

bool is_word_letter(char letter) {
  return std::isalnum(static_cast<unsigned char>(letter)) != 0 || letter == '_' || (letter & 0x80) != 0;
}

std::string_view absolute_path_at(std::string_view text, std::size_t at,
                                  const std::vector<std::string>& known) {
  const std::string_view before = text.substr(0, at);
  const std::string_view rest = text.substr(at);
  const bool may_begin = at == 0 || std::string_view(" \t\r\n\"'`=(<[,;").find(before.back()) != nowhere ||
                         before.ends_with("-I") || before.ends_with("file://");
  if (!may_begin || rest.size() < 2 || rest[0] != '/' || !is_word_letter(rest[1])) return {};
  const auto folder = std::ranges::find_if(known, [&](const std::string& name) {
    return rest.starts_with(name) && (rest.size() == name.size() || !is_word_letter(rest[name.size()]));
  });
  std::size_t end = folder == known.end() ? 0 : folder->size();
  if (before.ends_with('"') || before.ends_with('\''))
    end = rest.find_first_of(before.ends_with('"') ? "\"\r\n\\" : "'\"\r\n\\", end);
  const std::string_view path = rest.substr(0, end == nowhere ? end : end_of_bare_path(rest, end));
  return folder != known.end() || path.find('/', 1) != nowhere ? path : std::string_view();
}

std::string without_folders(std::string_view options) {
  std::string result;
  std::size_t begin = 0;
  bool quoted = false;
  for (std::size_t at = 0; at < options.size(); ++at) {
    if (options[at] == '"') quoted = !quoted;
    if (quoted || (options[at] != ' ' && options[at] != '\t') || !begins_option(options.substr(at + 1)))
      continue;
    result += option_without_folders(options.substr(begin, at + 1 - begin));
    begin = at + 1;
  }
  return result + option_without_folders(options.substr(begin));
}

}  // namespace clrepro
