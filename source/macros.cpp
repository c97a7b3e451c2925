#include "source/macros.h"

#include <algorithm>
#include <numeric>
#include <set>

#include "source/words.h"

namespace clrepro {
namespace {

/// A run of space is one word, " ".
std::vector<std::string> macro_words(std::string_view text) {
  std::vector<std::string> words;
  for (source::Word& word : source::tokenize(text, source::Directives::split).words) {
    if (!word.space.empty()) words.emplace_back(" ");
    words.push_back(std::move(word.text));
  }
  return words;
}

std::vector<std::string> without_outer_space(std::vector<std::string> words) {
  while (!words.empty() && words.back() == " ") words.pop_back();
  while (!words.empty() && words.front() == " ") words.erase(words.begin());
  return words;
}

std::string joined_words(const std::vector<std::string>& words) {
  return std::accumulate(words.begin(), words.end(), std::string());
}

/// Reads "(a, b)" from `at` on, and moves `at` to the closing bracket.
std::optional<std::vector<std::vector<std::string>>> bracketed_list(const std::vector<std::string>& words,
                                                                    std::size_t& at) {
  if (at >= words.size() || words[at] != "(") return std::nullopt;
  std::vector<std::vector<std::string>> items(1);
  for (std::size_t i = at + 1, depth = 1; i < words.size(); ++i) {
    if (words[i] == "(") ++depth;
    if (words[i] == ")" && --depth == 0) {
      at = i;
      for (auto& item : items) item = without_outer_space(item);
      return items;
    }
    if (words[i] == "," && depth == 1)
      items.emplace_back();
    else
      items.back().push_back(words[i]);
  }
  return std::nullopt;
}

}  // namespace

struct Macros::Expansion {
  const Macros& macros;
  std::size_t choice;  ///< among each name's definitions
  long& budget;
  std::set<std::string> active = {};
  int depth = 0;

  Words substitute(const Macro& macro, std::vector<Words> arguments) {
    if (macro.parameters && !macro.parameters->empty() && macro.parameters->back() == "__VA_ARGS__")
      for (; arguments.size() > macro.parameters->size();
           arguments.erase(arguments.begin() + std::ssize(*macro.parameters))) {
        Words& variadic = arguments[macro.parameters->size() - 1];
        variadic.emplace_back(",");
        std::ranges::copy(arguments[macro.parameters->size()], std::back_inserter(variadic));
      }
    Words result;
    for (std::size_t i = 0; i < macro.body.size() && budget > 0; ++i) {
      const std::string& word = macro.body[i];
      const std::size_t position =
          macro.parameters ? std::ranges::find(*macro.parameters, word) - macro.parameters->begin() : 0;
      const bool is_parameter =
          macro.parameters && position < std::min(macro.parameters->size(), arguments.size());
      const bool pasted =
          (i > 0 && macro.body[i - 1] == "##") || (i + 1 < macro.body.size() && macro.body[i + 1] == "##");
      Words put = !is_parameter ? Words{word} : pasted ? arguments[position] : expand(arguments[position]);
      if (is_parameter && !result.empty() && result.back() == "#") {
        result.back() = '"' + joined_words(arguments[position]) + '"';
        continue;
      }
      if (result.size() >= 2 && result.back() == "##" && !put.empty()) {
        put.front().insert(0, result[result.size() - 2]);
        result.resize(result.size() - 2);
      }
      budget -= static_cast<long>(put.size() + (put.empty() ? 0 : put.front().size() / 16));
      result.insert(result.end(), put.begin(), put.end());
    }
    return result;
  }

  Words expand(const Words& words) {
    constexpr int deepest = 200;
    Words result;
    for (std::size_t i = 0; i < words.size(); ++i) {
      const std::string& name = words[i];
      const auto found = macros.macros_.find(name);
      const Macro* macro =
          found == macros.macros_.end() || active.contains(name) || --budget < 0 || depth == deepest
              ? nullptr
              : &found->second[std::min(choice, found->second.size() - 1)];
      std::size_t end = i + 1 < words.size() && words[i + 1] == " " ? i + 2 : i + 1;
      const auto arguments = macro && macro->parameters ? bracketed_list(words, end) : std::nullopt;
      if (!macro || (macro->parameters && !arguments)) {
        result.push_back(name);
        continue;
      }
      if (arguments) i = end;
      ++depth;
      const Words body = substitute(*macro, arguments.value_or(std::vector<Words>()));
      active.insert(name);
      std::ranges::move(expand(body), std::back_inserter(result));
      active.erase(name);
      --depth;
    }
    return result;
  }
};

void Macros::define(std::string_view definition) {
  const Words words = macro_words(definition);
  if (words.empty()) return;
  Macro macro;
  std::size_t at = 1;
  if (const auto parameters = bracketed_list(words, at)) {
    macro.parameters.emplace();
    for (const Words& parameter : *parameters)
      macro.parameters->push_back(parameter == Words{"..."} ? "__VA_ARGS__" : joined_words(parameter));
    ++at;
  }
  for (; at < words.size(); ++at) {
    if (words[at] == "##") macro.body = without_outer_space(macro.body);
    if (words[at] != " " || (!macro.body.empty() && !macro.body.back().starts_with('#')))
      macro.body.push_back(words[at]);
  }
  std::vector<Macro>& known = macros_[words[0]];
  if (std::ranges::find(known, macro) == known.end()) known.push_back(std::move(macro));
}

void Macros::redefine(std::string_view definition) {
  undefine(std::string(definition.substr(0, definition.find_first_of(" \t("))));
  define(definition);
}

std::string Macros::expand(std::string_view text, long& budget) const {
  return joined_words(Expansion{*this, 0, budget}.expand(macro_words(text)));
}

std::vector<std::string> Macros::expansions(std::string_view operand) const {
  constexpr std::size_t most_choices = 32;
  std::vector<std::string> texts;
  for (std::size_t choice = 0; choice < most_choices; ++choice) {
    long budget = 100'000;
    std::string text =
        joined_words(without_outer_space(Expansion{*this, choice, budget}.expand(macro_words(operand))));
    if (std::ranges::find(texts, text) == texts.end()) texts.push_back(std::move(text));
  }
  return texts;
}

}  // namespace clrepro
