// Tells the angle brackets of C++ templates from comparisons, by the names that the text itself declares.
#include <optional>
#include <set>

#include "source/words.h"

namespace clrepro::source {
namespace {

std::optional<std::size_t> closing_angle(const std::vector<Word>& words, std::size_t open) {
  constexpr std::size_t longest_list = 256;
  int angles = 0;
  int others = 0;
  for (std::size_t at = open; at < std::min(words.size(), open + longest_list) && others >= 0; ++at) {
    const std::string& word = words[at].text;
    if (one_of(word, "; { }")) break;
    others += one_of(word, "( [") ? 1 : one_of(word, ") ]") ? -1 : 0;
    if (others == 0) angles += word == "<" ? 1 : word == ">" ? -1 : word == ">>" ? -2 : 0;
    if (angles <= 0) return at;
  }
  return std::nullopt;
}

/// The name of the function, type or variable that follows a template's parameters.
std::string_view templated_name(const std::vector<Word>& words, std::size_t at) {
  std::string_view name;
  for (; at < words.size() && !one_of(words[at].text, "{ ; = :"); ++at) {
    if (words[at].text == "(" && !is_keyword(words[at - 1].text)) break;
    if (words[at].kind == WordKind::name) name = words[at].text;
  }
  return name;
}

}  // namespace

std::map<std::size_t, std::size_t> template_brackets(const std::vector<Word>& words) {
  std::map<std::size_t, std::size_t> brackets;
  std::set<std::string_view> templates = {"template", "static_cast", "reinterpret_cast", "const_cast"};
  for (std::size_t at = 1; at + 1 < words.size(); ++at) {
    if (words[at].text != "<") continue;
    const bool takes_type = is_type_word(words[at + 1].text, Dialect::cxx) &&
                            words[at - 1].kind == WordKind::name && at + 2 < words.size() &&
                            words[at + 2].text != "(";
    const auto close =
        takes_type || templates.contains(words[at - 1].text) ? closing_angle(words, at) : std::nullopt;
    if (!close) continue;
    brackets[at] = *close;
    if (words[at - 1].text == "template") templates.insert(templated_name(words, *close + 1));
  }
  return brackets;
}

}  // namespace clrepro::source
