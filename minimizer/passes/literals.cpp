// Blanks the text in string literals, keeping the conversions of a format.
#include <cctype>

#include "minimizer/sources.h"

namespace clrepro::passes {

Proposal literals(const PassInput& input) {
  return edit_sources(input, Grouping::halves,
                      [](const ParsedProgram& parsed, std::vector<SourceEdit>& edits) {
                        for (std::size_t at = 0; at < parsed.tree.all().end; ++at) {
                          std::string text(parsed.tree.word(at));
                          if (!text.starts_with('"')) continue;
                          // Different strings stay different, since a compiler merges equal ones.
                          const char filler = static_cast<char>('a' + edits.size() % 26);
                          for (std::size_t i = 1; i + 1 < text.size(); ++i) {
                            if (text[i] == '\\')
                              ++i;
                            else if (text[i] == '%')
                              i = std::min(text.find_first_of("%diouxXfFeEgGaAcsp", i + 1), text.size());
                            else
                              text[i] = filler;
                          }
                          edits.push_back({{{{at, at + 1}, text}}});
                        }
                      });
}

}  // namespace clrepro::passes
