// The prose of a ticket, written once and rendered as Markdown or HTML. Whatever its strings hold stays text;
// the only markup is a `pair of backticks` around code.
#pragma once

#include <string>
#include <utility>
#include <variant>
#include <vector>

namespace clrepro {

struct Listing {
  std::string text;
  std::string language = {};
};
using Bullets = std::vector<std::string>;
using Facts = std::vector<std::pair<std::string, std::string>>;
/// Its cells have no markup.
struct Table {
  std::vector<std::string> headings;
  std::vector<std::vector<std::string>> rows = {};
};
/// A string is a paragraph.
using Passage = std::variant<std::string, Listing, Bullets, Facts, Table>;

struct Section {
  std::string title;
  std::vector<Passage> passages = {};
};

// A section without passages gives nothing.
std::string to_markdown(const Section& section);
std::string to_html(const Section& section);

/// `text` marked as code, whatever backticks it holds.
std::string as_code(std::string_view text);

std::string markdown_line(std::string_view text);
std::string html_line(std::string_view text);
/// For the inside of an element, with backticks left as they are.
std::string html_escaped(std::string_view text);

/// Valid UTF-8 with the lines of `text`, whatever their ends, and no control character but tabs.
std::string legible(std::string_view text);

}  // namespace clrepro
