// Puts headers in place of their #include lines, for programs that clang cannot preprocess.

#include "base/paths.h"
#include "minimizer/sources.h"

namespace clrepro::passes {
namespace {

/// Each header is put in once, as if it had an include guard.
std::string expand(std::string_view source, const std::string& name, const Includes& includes,
                   std::set<std::string>& seen) {
  const std::string text = apply_redirects(source, name, includes);
  std::string result;
  std::size_t copied = 0;
  for (const IncludeLine& line : find_includes(text)) {
    if (line.operand.size() < 2) continue;
    const std::string operand = line.operand.substr(1, line.operand.size() - 2);
    auto header = includes.headers.find(name_beside(name, operand));
    if (header == includes.headers.end()) header = includes.headers.find(operand);
    if (header == includes.headers.end()) continue;
    result.append(text, copied, line.begin - copied);
    if (seen.insert(header->first).second)
      result += expand(header->second, header->first, includes, seen) + '\n';
    copied = line.end;
  }
  return result.append(text, copied);
}

}  // namespace

Proposal headers(const PassInput& input) {
  Edits edits;
  for (const SourceProgram& program : editable_programs(input.trace)) {
    if (program.includes.headers.empty()) continue;
    edits.add([program](Draft& draft) {
      std::set<std::string> seen;
      replace_source(draft, program, expand(program.source, "", program.includes, seen));
      forget_headers(draft, program);
    });
  }
  return edits.propose(Grouping::halves);
}

}  // namespace clrepro::passes
