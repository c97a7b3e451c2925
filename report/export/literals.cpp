#include "report/export/literals.h"

#include <fmt/core.h>

#include <algorithm>

namespace clrepro::c {
namespace {

constexpr std::size_t page_width = 120;

bool is_plain(char letter) { return letter >= ' ' && letter <= '~'; }

}  // namespace

std::string string_literal(std::string_view text) {
  std::string literal = "\"";
  for (const char letter : text) {
    constexpr std::string_view escaped = "\n\r\t\"\\";
    if (const std::size_t at = escaped.find(letter); at != std::string_view::npos)
      literal += {'\\', "nrt\"\\"[at]};
    else if (letter == '?' && literal.back() == '?')
      literal += "\\?";
    else if (is_plain(letter))
      literal += letter;
    else
      literal += fmt::format("\\{:03o}", static_cast<unsigned char>(letter));
  }
  return literal + '"';
}

std::string lines_literal(std::string_view text) {
  std::string literal;
  do {
    const std::size_t end = std::min(text.find('\n'), text.size() - 1) + 1;
    literal += "\n    " + string_literal(text.substr(0, end));
    text.remove_prefix(end);
  } while (!text.empty());
  return literal;
}

std::string comment_text(std::string_view text) {
  std::string shown;
  for (const char letter : text.substr(0, 400)) {
    const std::string pair = {shown.empty() ? ' ' : shown.back(), letter};
    if (pair == "*/" || pair == "/*" || pair == "??") shown += ' ';
    shown += is_plain(letter) && letter != '\\' ? letter : ' ';
  }
  return shown;
}

std::string identifier(std::string_view name) {
  std::string kept;
  for (const char letter : name.substr(0, 40))
    if (is_plain(letter) &&
        (std::isalpha(letter) || (!kept.empty() && (std::isdigit(letter) || letter == '_'))))
      kept += letter;
  return kept;
}

std::string wrapped(const std::string& statement) {
  std::string lines = "  ";
  std::size_t line_begin = 0;
  // The positions behind the last comma, and behind the last comma outside braces.
  std::size_t last_comma = 0;
  std::size_t last_outer_comma = 0;
  int braces = 0;
  bool quoted = false;
  for (std::size_t i = 0; i < statement.size(); ++i) {
    const char letter = statement[i];
    lines += letter;
    if (quoted && letter == '\\') lines += statement[++i];
    if (letter == '"') quoted = !quoted;
    if (!quoted) braces += (letter == '{' ? 1 : 0) - (letter == '}' ? 1 : 0);
    if (lines.size() - line_begin > page_width && last_comma > line_begin) {
      // A list in braces stays whole if it is short.
      const bool keeps_list =
          last_outer_comma > line_begin && lines.size() - last_outer_comma < page_width / 2;
      const std::size_t end = keeps_list ? last_outer_comma : last_comma;
      lines.insert(end, "\n       ");
      line_begin = end + 1;
      last_comma = 0;
    }
    if (quoted || letter != ',') continue;
    last_comma = lines.size();
    if (braces == 0) last_outer_comma = last_comma;
  }
  return lines + '\n';
}

}  // namespace clrepro::c
