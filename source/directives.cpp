#include "source/directives.h"

#include "source/words.h"

namespace clrepro {
namespace {

Directive read_directive(std::string_view text, std::size_t begin) {
  Directive directive{begin, begin + text.size()};
  const std::vector<source::Word> words = source::tokenize(text.substr(1), source::Directives::split).words;
  for (const source::Word& word : words) {
    if (&word == words.data() && word.kind == source::WordKind::name) {
      directive.name = source::joined(word.text);
      continue;
    }
    // A comment reads as one space, and the name of a header may hold several.
    if (!directive.rest.empty())
      for (const std::string_view piece : source::split_space(word.space))
        directive.rest += piece.starts_with('/') ? " " : source::joined(piece);
    directive.rest += source::joined(word.text);
  }
  return directive;
}

}  // namespace

std::vector<Directive> find_directives(std::string_view text) {
  std::vector<Directive> directives;
  source::scan(text, source::Directives::whole, [&](source::WordKind kind, std::string_view word) {
    if (kind == source::WordKind::directive)
      directives.push_back(read_directive(word, word.data() - text.data()));
  });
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
