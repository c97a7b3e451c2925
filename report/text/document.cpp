#include "report/text/document.h"

#include <fmt/core.h>

#include <algorithm>

#include "format/text.h"

namespace clrepro {
namespace {

std::size_t backticks_at(std::string_view text, std::size_t at) {
  return std::min(text.find_first_not_of('`', at), text.size()) - at;
}

std::size_t longest_run_of_backticks(std::string_view text) {
  std::size_t longest = 0;
  for (std::size_t at = 0, run = 0; (at = text.find('`', at + run)) != text.npos;) {
    run = backticks_at(text, at);
    longest = std::max(longest, run);
  }
  return longest;
}

/// Renders a line by passing its prose and its code to two functions. As in Markdown, code ends at the next
/// run of as many backticks as began it.
template <class Prose, class Code>
std::string render_line(std::string_view raw, Prose prose, Code code) {
  const std::string shown = printable(raw);
  std::string_view text = shown;
  std::string line;
  for (std::size_t open = 0; (open = text.find('`')) != text.npos;) {
    const std::size_t length = backticks_at(text, open);
    std::size_t close = text.find('`', open + length);
    while (close != text.npos && backticks_at(text, close) != length)
      close = text.find('`', close + backticks_at(text, close));
    if (close == text.npos) {
      line += prose(text.substr(0, open + length));
      text.remove_prefix(open + length);
      continue;
    }
    std::string_view inside = text.substr(open + length, close - open - length);
    if (length > 1 && inside.size() > 2 && inside.starts_with(' ') && inside.ends_with(' '))
      inside = inside.substr(1, inside.size() - 2);
    line += prose(text.substr(0, open)) + code(inside);
    text.remove_prefix(close + length);
  }
  return line + prose(text);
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
    const std::size_t longest = std::max<std::size_t>(longest_run_of_backticks(listing.text), 2);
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

std::string as_code(std::string_view text) {
  const std::size_t inner = longest_run_of_backticks(text);
  return fmt::format("{0}{1}{2}{1}{0}", std::string(inner + 1, '`'), inner == 0 ? "" : " ", text);
}

std::string markdown_line(std::string_view text) { return render_line(text, markdown_escaped, as_code); }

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
