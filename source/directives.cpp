#include "source/directives.h"

#include <algorithm>

namespace clrepro {
namespace {

constexpr std::string_view blanks = " \t\f\v";
constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";

/// Walks logical lines: continuations vanish, and a comment reads as one space.
class Scanner {
 public:
  explicit Scanner(std::string_view text) : text_(text), at_(text.starts_with(byte_order_mark) ? 3 : 0) {}

  bool done() const { return at_ >= text_.size(); }

  /// The next line, with `begin` and `end` around its tokens. Only a directive's text is collected.
  Directive line() {
    Directive line;
    bool started = false;
    char quote = 0;
    bool escaped = false;
    for (skip_continuations(); !done() && !at_line_end(); skip_continuations()) {
      const std::size_t position = at_;
      const char c = quote == 0 && skip_comment() ? ' ' : text_[at_++];
      const bool blank = blanks.find(c) != std::string_view::npos;
      if (!started && !blank) line.begin = position;
      started = started || !blank;
      if (!blank) line.end = at_;
      if (started && text_[line.begin] == '#') line.rest += c;
      if (quote == 0 && (c == '"' || c == '\''))
        quote = c;
      else if (c == quote && !escaped)
        quote = 0;
      escaped = quote != 0 && c == '\\' && !escaped;
    }
    ++at_;
    return line;
  }

 private:
  bool at_line_end() const { return text_[at_] == '\n' || text_[at_] == '\r'; }

  void skip_continuations() {
    while (!done() && text_[at_] == '\\') {
      const std::size_t next = std::min(text_.find_first_not_of(blanks, at_ + 1), text_.size());
      if (!text_.substr(next).starts_with('\n') && !text_.substr(next).starts_with('\r')) return;
      at_ = next + (text_.substr(next).starts_with("\r\n") ? 2 : 1);
    }
  }

  bool skip_comment() {
    if (text_.substr(at_).starts_with("/*")) {
      at_ = std::min(text_.find("*/", at_ + 2), text_.size() - 2) + 2;
      return true;
    }
    if (!text_.substr(at_).starts_with("//")) return false;
    for (; !done() && !at_line_end(); skip_continuations()) ++at_;
    return true;
  }

  std::string_view text_;
  std::size_t at_;
};

std::string_view trimmed(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(blanks), text.size()));
  return text.substr(0, text.find_last_not_of(blanks) + 1);
}

}  // namespace

std::vector<Directive> find_directives(std::string_view text) {
  std::vector<Directive> directives;
  for (Scanner scanner(text); !scanner.done();) {
    Directive directive = scanner.line();
    if (directive.rest.empty()) continue;
    const std::string_view body = trimmed(std::string_view(directive.rest).substr(1));
    directive.name = body.substr(0, body.find_first_not_of("abcdefghijklmnopqrstuvwxyz_"));
    directive.rest = std::string(trimmed(body.substr(directive.name.size())));
    directives.push_back(std::move(directive));
  }
  return directives;
}

std::vector<IncludeLine> find_includes(std::string_view text) {
  std::vector<IncludeLine> lines;
  for (Directive& directive : find_directives(text))
    if (directive.name == "include")
      lines.push_back({directive.begin, directive.end, std::move(directive.rest)});
  return lines;
}

}  // namespace clrepro
