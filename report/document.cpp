#include "report/document.h"

#include <fmt/core.h>

#include <algorithm>

#include "format/text.h"

namespace clrepro {
namespace {

/// Renders a line by passing its prose and its code to two functions.
template <class Prose, class Code>
std::string render_line(std::string_view raw, Prose prose, Code code) {
  const std::string shown = printable(raw);
  std::string_view text = shown;
  std::string line;
  for (;;) {
    const std::size_t open = text.find('`');
    const std::size_t close = open == text.npos ? open : text.find('`', open + 1);
    if (close == text.npos) return line + prose(text);
    // Code that touches a backtick would change the length of its own delimiter.
    const bool is_code =
        close > open + 1 && !text.substr(close + 1).starts_with('`') && !(open == 0 && line.ends_with('`'));
    line += is_code ? prose(text.substr(0, open)) + code(text.substr(open + 1, close - open - 1))
                    : prose(text.substr(0, close + 1));
    text.remove_prefix(close + 1);
  }
}

std::string markdown_escaped(std::string_view text) {
  const auto is_letter = [&](std::size_t at) {
    return at < text.size() && std::isalnum(static_cast<unsigned char>(text[at])) != 0;
  };
  std::string escaped;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const char letter = text[at];
    const bool inside_word = letter == '_' && is_letter(at - 1) && is_letter(at + 1);
    if (!inside_word && std::string_view("\\`*_[]#|~$").find(letter) != text.npos) escaped += '\\';
    escaped += letter == '<' || letter == '&' ? html_escaped({&letter, 1}) : std::string(1, letter);
  }
  return escaped;
}

std::string whole_lines(std::string_view text) {
  std::string lines = legible(text);
  if (!lines.ends_with('\n')) lines += '\n';
  return lines;
}

struct Markdown {
  std::string operator()(const std::string& paragraph) const { return markdown_line(paragraph) + "\n"; }
  std::string operator()(const Listing& listing) const {
    std::size_t longest = 2;
    std::size_t run = 0;
    for (const char letter : listing.text) longest = std::max(longest, run = letter == '`' ? run + 1 : 0);
    return fmt::format("{0}{1}\n{2}{0}\n", std::string(longest + 1, '`'), listing.language,
                       whole_lines(listing.text));
  }
  std::string operator()(const Bullets& bullets) const {
    std::string text;
    for (const std::string& bullet : bullets) text += fmt::format("- {}\n", markdown_line(bullet));
    return text;
  }
  std::string operator()(const Facts& facts) const {
    std::string text;
    for (const auto& [name, value] : facts)
      text += fmt::format("- **{}:** {}\n", markdown_line(name), markdown_line(value));
    return text;
  }
  std::string operator()(const Table& table) const {
    const auto line = [](const std::vector<std::string>& cells) {
      std::string text = "|";
      for (const std::string& cell : cells) text += fmt::format(" {} |", markdown_escaped(printable(cell)));
      return text + "\n";
    };
    std::string text = line(table.headings) + line(std::vector<std::string>(table.headings.size(), "--:"));
    for (const auto& row : table.rows) text += line(row);
    return text;
  }
};

struct Html {
  std::string operator()(const std::string& paragraph) const {
    return fmt::format("<p>{}</p>", html_line(paragraph));
  }
  std::string operator()(const Listing& listing) const {
    return fmt::format("<pre>{}</pre>", html_escaped(legible(listing.text)));
  }
  std::string operator()(const Bullets& bullets) const {
    std::string text = "<ul>";
    for (const std::string& bullet : bullets) text += fmt::format("<li>{}</li>", html_line(bullet));
    return text + "</ul>";
  }
  std::string operator()(const Facts& facts) const {
    std::string text = "<dl>";
    for (const auto& [name, value] : facts)
      text += fmt::format("<dt>{}</dt><dd>{}</dd>", html_line(name), html_line(value));
    return text + "</dl>";
  }
  std::string operator()(const Table& table) const {
    const auto line = [](std::string_view tag, const std::vector<std::string>& cells) {
      std::string text = "<tr>";
      for (const std::string& cell : cells)
        text += fmt::format("<{0}>{1}</{0}>", tag, html_escaped(printable(cell)));
      return text + "</tr>";
    };
    std::string text = "<table>" + line("th", table.headings);
    for (const auto& row : table.rows) text += line("td", row);
    return text + "</table>";
  }
};

template <class Renderer>
std::string render_passages(const Section& section) {
  std::string text;
  for (const Passage& passage : section.passages) text += "\n" + std::visit(Renderer(), passage);
  return text;
}

}  // namespace

std::string legible(std::string_view text) {
  constexpr std::string_view byte_order_mark = "\xef\xbb\xbf";
  if (text.starts_with(byte_order_mark)) text.remove_prefix(byte_order_mark.size());
  std::string shown;
  for (;;) {
    const std::size_t end = text.find_first_of("\t\r\n");
    shown += printable(text.substr(0, end));
    if (end == text.npos) return shown;
    shown += text[end] == '\t' ? '\t' : '\n';
    text.remove_prefix(end + (text.substr(end, 2) == "\r\n" ? 2 : 1));
  }
}

std::string html_escaped(std::string_view text) {
  std::string escaped;
  for (const char letter : text) {
    switch (letter) {
      case '<':
        escaped += "&lt;";
        break;
      case '>':
        escaped += "&gt;";
        break;
      case '&':
        escaped += "&amp;";
        break;
      default:
        escaped += letter;
    }
  }
  return escaped;
}

std::string markdown_line(std::string_view text) {
  return render_line(text, markdown_escaped, [](std::string_view code) { return fmt::format("`{}`", code); });
}

std::string html_line(std::string_view text) {
  return render_line(text, html_escaped, [](std::string_view code) {
    return fmt::format("<code>{}</code>", html_escaped(code));
  });
}

std::string to_markdown(const Section& section) {
  if (section.passages.empty()) return "";
  return fmt::format("\n## {}\n{}", markdown_line(section.title), render_passages<Markdown>(section));
}

std::string to_html(const Section& section) {
  if (section.passages.empty()) return "";
  return fmt::format("<section><h2>{}</h2>{}\n</section>\n", html_line(section.title),
                     render_passages<Html>(section));
}

}  // namespace clrepro
