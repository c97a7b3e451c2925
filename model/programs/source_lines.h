// Quotes the user's own source in findings.
#pragma once

#include "model/finding.h"
#include "model/programs/source_programs.h"

namespace clrepro {

/// Whether a line has too much on it to be quoted whole, as when a macro has made one string of a kernel.
bool is_crowded(std::string_view line);
/// The statement, or the head of a block, that has this byte.
std::string statement_at(std::string_view text, std::size_t offset);

/// The line that a compiler means by this file and number, without outer blanks; empty if there is none. An
/// empty file is the program itself. With a column, of a crowded line it is the statement there.
std::string source_line(const SourceProgram& program, const std::string& file, unsigned line,
                        unsigned column = 0);

/// Gives a finding that has a line the text there, and adds the place to its sentence.
void quote_source(Finding& finding, const std::vector<SourceProgram>& programs, unsigned column = 0,
                  unsigned other_column = 0);

}  // namespace clrepro
