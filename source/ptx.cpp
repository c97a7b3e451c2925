#include "source/ptx.h"

#include <algorithm>

#include "source/words.h"

namespace clrepro::source::ptx {
namespace {

/// The scanner's words, with a dot or a percent sign joined to the name behind it.
struct Token {
  std::string_view text;
  std::size_t offset = 0;
  bool starts_line = false;
  bool is_name = false;
};

std::vector<Token> tokens_of(std::string_view text) {
  std::vector<Token> tokens;
  std::size_t end = 0;
  scan(text, Directives::split, [&](WordKind kind, std::string_view word) {
    const std::size_t offset = word.data() - text.data();
    if (Token* last = tokens.empty() ? nullptr : &tokens.back();
        last && kind == WordKind::name && offset == end && one_of(last->text, ". %")) {
      last->is_name = last->text == "%";
      last->text = text.substr(last->offset, word.size() + 1);
    } else {
      const bool starts_line = text.substr(end, offset - end).find('\n') != std::string_view::npos;
      tokens.push_back({word, offset, starts_line, kind == WordKind::name});
    }
    end = offset + word.size();
  });
  return tokens;
}

class Parser {
 public:
  explicit Parser(std::string_view text) : tokens_(tokens_of(text)) {}

  std::vector<Item> items() {
    std::vector<Item> found;
    while (at_ < tokens_.size()) found.push_back(item());
    return found;
  }

 private:
  std::string_view word(std::size_t at) const { return at < tokens_.size() ? tokens_[at].text : ""; }
  Span span_from(std::size_t first) const {
    return {tokens_[first].offset, tokens_[at_ - 1].offset + tokens_[at_ - 1].text.size()};
  }
  void skip_line() {
    for (++at_; at_ < tokens_.size() && !tokens_[at_].starts_line;) ++at_;
  }
  void skip_past(std::string_view end) {
    while (at_ < tokens_.size() && word(at_++) != end) continue;
  }

  Item item() {
    Item made;
    const std::size_t first = at_;
    if (one_of(word(at_), ".version .target .address_size .file")) {
      skip_line();
    } else if (word(at_) == ".section") {
      skip_past("}");
    } else {
      definition(made);
    }
    if (one_of(word(first), ".file .section")) made.kind = Item::Kind::debug_data;
    made.span = span_from(first);
    for (std::size_t at = first; at < at_; ++at)
      if (tokens_[at].is_name) made.mentions.emplace(word(at));
    return made;
  }

  /// The name is the first outside parentheses, since a function's results come before it.
  void definition(Item& made) {
    bool is_entry = false;
    int depth = 0;
    for (; at_ < tokens_.size() && !one_of(word(at_), "; { ="); ++at_) {
      is_entry |= word(at_) == ".entry";
      depth += word(at_) == "(" ? 1 : word(at_) == ")" ? -1 : 0;
      if (depth == 0 && tokens_[at_].is_name && made.name.empty()) made.name = word(at_);
    }
    made.kind = is_entry ? Item::Kind::entry : made.name.empty() ? Item::Kind::other : Item::Kind::definition;
    if (word(at_) != "{") return skip_past(";");
    for (depth = 0; at_ < tokens_.size();) {
      depth += word(at_) == "{" ? 1 : word(at_) == "}" ? -1 : 0;
      made.body.push_back(statement(made));
      if (depth == 0) break;
    }
  }

  Statement statement(Item& function) {
    Statement made;
    const std::size_t first = at_;
    if (one_of(word(at_), "{ } ;")) {
      ++at_;
    } else if (word(at_) == ".loc") {
      made.kind = Statement::Kind::line_mark;
      skip_line();
    } else if (word(at_ + 1) == ":") {
      made = {.kind = Statement::Kind::label, .writes = {std::string(word(at_))}};
      at_ += 2;
    } else if (word(at_).starts_with('.')) {
      declaration(made, function);
    } else {
      instruction(made);
    }
    made.span = span_from(first);
    return made;
  }

  void declaration(Statement& made, Item& function) {
    const std::size_t first = at_;
    skip_past(";");
    made.kind = word(first) == ".pragma" ? Statement::Kind::other : Statement::Kind::declaration;
    std::string type;
    for (std::size_t at = first + 1; at < at_; ++at) {
      if (word(at).starts_with('.')) type += word(at);
      if (!tokens_[at].is_name) continue;
      made.writes.push_back(std::string(word(at)) + (word(at + 1) == "<" ? "<" : ""));
      if (one_of(word(first), ".reg .param"))
        function.types[made.writes.back()] = word(first) == ".reg" ? type : ".param";
    }
  }

  void instruction(Statement& made) {
    made.kind = Statement::Kind::instruction;
    made.guarded = word(at_) == "@";
    if (made.guarded) {
      at_ += word(at_ + 1) == "!" ? 2 : 1;
      made.reads.emplace_back(word(at_));
      at_ = std::min(at_ + 1, tokens_.size());
    }
    made.opcode = word(at_);
    std::string modifiers;
    const auto continues = [&] {
      return word(at_).starts_with('.') || word(at_) == "::" || word(at_ - 1) == "::";
    };
    for (at_ = std::min(at_ + 1, tokens_.size()); at_ < tokens_.size() && continues(); ++at_)
      modifiers += word(at_);

    const bool has_result = made.opcode == "call"                ? word(at_) == "("
                            : one_of(made.opcode, "bar barrier") ? modifiers.find(".red") != std::string::npos
                            : one_of(made.opcode, "bra brx nanosleep")
                                ? false
                                : word(at_) != "[" || modifiers.starts_with(".param");
    bool is_result = has_result;
    for (int depth = 0; at_ < tokens_.size() && word(at_++) != ";";) {
      const std::string_view here = word(at_ - 1);
      depth += one_of(here, "( [ {") ? 1 : one_of(here, ") ] }") ? -1 : 0;
      is_result &= here != "," || depth > 0;
      if (!tokens_[at_ - 1].is_name) continue;
      if (is_result) made.writes.emplace_back(here);
      // A matrix product adds to its result.
      if (!is_result || made.opcode == "wgmma") made.reads.emplace_back(here);
    }
  }

  const std::vector<Token> tokens_;
  std::size_t at_ = 0;
};

}  // namespace

const std::string* Item::type_of(std::string_view variable) const {
  auto found = types.find(std::string(variable));
  const std::size_t stem = variable.find_last_not_of("0123456789") + 1;
  if (found == types.end() && stem < variable.size())
    found = types.find(std::string(variable.substr(0, stem)) + "<");
  return found == types.end() ? nullptr : &found->second;
}

std::vector<Item> parse(std::string_view text) { return Parser(text).items(); }

}  // namespace clrepro::source::ptx
