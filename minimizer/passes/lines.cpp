// Drops lines. It is the last resort for source whose structure the other passes cannot see.
#include "minimizer/sources.h"

namespace clrepro::passes {

Proposal lines(const PassInput& input) {
  struct Line {
    std::size_t program = 0;
    std::size_t begin = 0;
    std::size_t end = 0;
  };
  std::vector<SourceProgram> programs;
  std::vector<Line> all;
  for (ParsedProgram& parsed : parse_programs(input.trace)) {
    bool broken = !parsed.tree.laid_out;
    for (std::size_t at = 0; at < parsed.tree.all().end; ++at)
      broken |= source::one_of(parsed.tree.word(at), "( [ {") && parsed.tree.skip(at) == at + 1;
    if (!broken) continue;
    const std::string& text = programs.emplace_back(std::move(parsed.program)).source;
    for (std::size_t begin = 0; begin < text.size(); begin = all.back().end)
      all.push_back({programs.size() - 1, begin, std::min(text.find('\n', begin), text.size() - 1) + 1});
  }
  return {.count = all.size(), .apply = [programs, all](Draft& draft, std::span<const std::size_t> chosen) {
            std::map<std::size_t, std::string> texts;
            auto next = chosen.begin();
            for (std::size_t number = 0; number < all.size(); ++number) {
              const auto [program, begin, end] = all[number];
              const bool dropped = next != chosen.end() && *next == number;
              texts[program].append(programs[program].source, begin, dropped ? 0 : end - begin);
              if (dropped) ++next;
            }
            for (const auto& [program, text] : texts) replace_source(draft, programs[program], text);
          }};
}

}  // namespace clrepro::passes
