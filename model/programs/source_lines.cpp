#include "model/programs/source_lines.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>

#include "base/paths.h"

namespace clrepro {
namespace {

constexpr std::size_t longest_quoted_line = 200;

/// `name` is that of the text until a #line gives another.
std::string line_in(std::string_view text, std::string name, const std::string& file, unsigned line,
                    unsigned column) {
  const std::vector<Directive> directives = find_directives(text);
  auto directive = directives.begin();
  unsigned long number = 1;
  for (std::size_t begin = 0, end = 0; begin < text.size(); begin = end + 1, ++number) {
    end = std::min(text.find('\n', begin), text.size());
    if (number == line && name == file) {
      std::string_view found = text.substr(begin, end - begin);
      if (column != 0 && column <= found.size() && is_crowded(found)) return statement_at(found, column - 1);
      found.remove_prefix(std::min(found.find_first_not_of(" \t\xEF\xBB\xBF"), found.size()));
      return std::string(found.substr(0, std::min(found.find_last_not_of(" \t\r") + 1, longest_quoted_line)));
    }
    for (; directive != directives.end() && directive->begin < end; ++directive) {
      if (directive->name != "line") continue;
      const std::string& rest = directive->rest;
      number = std::strtoul(rest.c_str(), nullptr, 10) - 1;
      if (const std::size_t quote = rest.find('"'); quote != std::string::npos)
        name = last_part(rest.substr(quote + 1, rest.rfind('"') - quote - 1));
    }
  }
  return "";
}

}  // namespace

bool is_crowded(std::string_view line) {
  return line.size() >= longest_quoted_line || std::ranges::count(line, ';') > 3;
}

std::string statement_at(std::string_view text, std::size_t offset) {
  const std::size_t begin =
      std::min(text.find_first_not_of(" \t\n", text.find_last_of(";{}", offset) + 1), offset);
  const std::size_t end = std::min(text.find_first_of(";{\n", offset), text.size() - 1) + 1;
  return std::string(text.substr(begin, std::min(end - begin, longest_quoted_line)));
}

std::string source_line(const SourceProgram& program, const std::string& file, unsigned line,
                        unsigned column) {
  std::string found = line_in(program.source, "", file, line, column);
  for (const auto& [name, text] : program.includes.headers)
    if (found.empty()) found = line_in(text, last_part(name), file, line, column);
  return found;
}

void quote_source(Finding& finding, const std::vector<SourceProgram>& programs, unsigned column,
                  unsigned other_column) {
  if (finding.line == 0) return;
  const bool has_two = finding.other_line != 0 && finding.other_line != finding.line;
  if (const auto program = std::ranges::find(programs, finding.program, &SourceProgram::id);
      program != programs.end()) {
    finding.source_line = source_line(*program, finding.file, finding.line, column);
    if (finding.other_line != 0)
      finding.other_source_line = source_line(*program, finding.file, finding.other_line, other_column);
    if (!has_two && finding.other_source_line == finding.source_line) finding.other_source_line.clear();
  }
  if (finding.brief.empty()) finding.brief = finding.text;
  finding.text += fmt::format(" ({}{}{})",
                              has_two ? fmt::format("lines {} and {}", finding.line, finding.other_line)
                                      : fmt::format("line {}", finding.line),
                              finding.file.empty() ? "" : " of ", finding.file);
}

}  // namespace clrepro
