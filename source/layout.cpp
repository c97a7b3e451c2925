// Lays words out as a person would write them.
#include <algorithm>
#include <set>

#include "source/words.h"

namespace clrepro::source {
namespace {

class Layout {
 public:
  explicit Layout(const std::vector<Word>& words) : words_(words) {
    for (const auto& [open, close] : template_brackets(words)) angles_.insert({open, close});
  }

  std::string finish() {
    for (at_ = 0; at_ < words_.size(); ++at_) put(words_[at_]);
    end_line();
    while (out_.ends_with("\n\n")) out_.pop_back();
    return std::move(out_);
  }

 private:
  static constexpr std::size_t max_indent = 16;
  enum class Bracket { round, block, list };

  std::string_view text(std::size_t at) const {
    return at < words_.size() ? words_[at].text : std::string_view();
  }
  bool at_line_start() const { return out_.empty() || out_.back() == '\n'; }
  void end_line() {
    if (!at_line_start()) out_ += '\n';
  }
  bool among_statements() const { return open_.empty() || open_.back() == Bracket::block; }

  bool ends_operand(std::size_t at) const {
    if (at >= words_.size()) return false;
    const Word& word = words_[at];
    if (word.kind == WordKind::name) return !is_keyword(word.text) && !is_type_word(word.text);
    return word.kind != WordKind::punctuation || one_of(word.text, ") ]");
  }

  bool wants_space() const {
    const std::string_view before = text(at_ - 1);
    const std::string_view word = text(at_);
    if (one_of(word, ", ; ) ] [ . ->") || one_of(before, "( [ . -> ! ~ ::")) return false;
    if (angles_.contains(at_)) return before == "template";
    if (angles_.contains(at_ - 1)) return before != "<" && !one_of(word, "( ::");
    if (word == "::") return !ends_operand(at_ - 1);
    if (word == ":") return questions_ > 0;
    if (word == "}" || before == "{") return false;
    if (one_of(before, "- + * & ++ --") && !ends_operand(at_ - 2)) return false;
    if (word == "(")
      return one_of(before, "if for while switch return") ||
             (words_[at_ - 1].kind == WordKind::punctuation && !one_of(before, ") ]")) || after_header_;
    return !one_of(word, "++ --") || !ends_operand(at_ - 1);
  }

  /// Whether the word would melt into the one before it.
  bool needs_space() const {
    const std::string& before = words_[at_ - 1].text;
    const Text joined = tokenize("; " + before + words_[at_].text);
    return joined.words.size() != 3 || joined.words[1].text != before || (before == "?" && text(at_) == "?");
  }

  void write(const Word& word) {
    if (!at_line_start()) {
      if (wants_space() || needs_space()) out_ += ' ';
    } else if (word.text == "#" && !out_.empty()) {
      out_.back() = ' ';  // at the start of a line it would begin a directive
    } else {
      out_.append(2 * std::min(depth_ + hanging_, max_indent), ' ');
    }
    out_ += word.text;
  }

  void open_brace(const Word& word) {
    const bool list = !among_statements() || text(at_ - 1) == "=";
    if (!list) hanging_ = 0;
    write(word);
    open_.push_back(list ? Bracket::list : Bracket::block);
    if (list) return;
    ++depth_;
    if (text(at_ + 1) != "}") end_line();
  }

  void close_brace(const Word& word) {
    const bool block = !open_.empty() && open_.back() == Bracket::block;
    if (!open_.empty()) open_.pop_back();
    if (block) {
      --depth_;
      hanging_ = 0;
      if (text(at_ - 1) != "{") end_line();
    }
    write(word);
    const bool declares = ends_operand(at_ + 1) && text(at_ + 2) == ";";
    if (!block || declares || one_of(text(at_ + 1), "; else")) return;
    end_line();
    if (depth_ == 0) out_ += '\n';
  }

  void put(const Word& word) {
    bool ends_header = false;
    if (word.kind == WordKind::directive) {
      end_line();
      out_ += word.text + '\n';
    } else if (word.text == "{") {
      open_brace(word);
    } else if (word.text == "}") {
      close_brace(word);
    } else {
      write(word);
      if (one_of(word.text, "( [")) {
        if (among_statements()) in_header_ = one_of(text(at_ - 1), "if for while");
        open_.push_back(Bracket::round);
      } else if (one_of(word.text, ") ]") && !open_.empty() && open_.back() == Bracket::round) {
        open_.pop_back();
        ends_header = in_header_ && among_statements();
      } else if (word.text == "?") {
        ++questions_;
      } else if (word.text == ":" && questions_ > 0) {
        --questions_;
      } else if ((one_of(word.text, "; :") && among_statements()) ||
                 (word.kind == WordKind::literal && !word.text.ends_with(word.text[0]))) {
        hanging_ = 0;
        end_line();
      }
    }
    if (ends_header && !one_of(text(at_ + 1), "{ ;")) {
      ++hanging_;
      end_line();
    }
    after_header_ = ends_header;
  }

  const std::vector<Word>& words_;
  std::set<std::size_t> angles_;  ///< the brackets of templates
  std::size_t at_ = 0;
  std::string out_;
  std::vector<Bracket> open_;
  std::size_t depth_ = 0;
  std::size_t hanging_ = 0;  ///< bodies without braces that are open
  std::size_t questions_ = 0;
  bool in_header_ = false;
  bool after_header_ = false;
};

}  // namespace

std::string lay_out(const std::vector<Word>& words) { return Layout(words).finish(); }

}  // namespace clrepro::source
