// The one scanner of kernel text. It splits the text into words and joins them again. It takes any bytes, and
// loses none.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace clrepro::source {

/// The language of kernels: C with vector types and address spaces, or C++.
enum class Dialect : std::uint8_t { c, cxx };

enum class WordKind : std::uint8_t { name, number, literal, punctuation, directive };

/// A token of the language. A preprocessor directive is one word, unless it is split.
struct Word {
  WordKind kind = WordKind::punctuation;
  std::string text;
  std::string space;  ///< the blanks and comments before it
};

struct Text {
  std::vector<Word> words;
  std::string tail;  ///< what follows the last word
};

enum class Directives : bool { whole, split };

/// Calls `visit` with each word, as a part of `source`.
void scan(std::string_view source, Directives directives,
          const std::function<void(WordKind, std::string_view)>& visit);
Text tokenize(std::string_view source, Directives directives = Directives::whole);
/// Each blank, line continuation and comment of a word's space.
std::vector<std::string_view> split_space(std::string_view space);
/// The word as the compiler reads it, without line continuations.
std::string joined(std::string_view word);
/// The bytes that `tokenize` was given.
std::string verbatim(const Text& text);
/// Without comments, one statement a line, indented.
std::string lay_out(const std::vector<Word>& words);

/// From each `<` that opens a template's parameters or arguments to the word that closes it, which may be a
/// `>>` that closes two.
std::map<std::size_t, std::size_t> template_brackets(const std::vector<Word>& words);

/// The names in a directive, its keyword first.
std::vector<std::string> names_in(const Word& directive);
/// Whether the language itself makes this name a type or a part of one.
bool is_type_word(std::string_view name, Dialect dialect = Dialect::c);
/// As "float3".
inline bool is_triple_type(std::string_view name) { return name.ends_with('3') && is_type_word(name); }
bool is_keyword(std::string_view name);
/// Whether `text` is one of the space-separated `choices`.
bool one_of(std::string_view text, std::string_view choices);

}  // namespace clrepro::source
