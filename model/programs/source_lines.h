// Quotes the user's own source in findings.
#pragma once

#include "model/finding.h"
#include "model/programs/source_programs.h"

namespace clrepro {

/// The line that a compiler means by this file and number, without outer blanks; empty if there is none. An
/// empty file is the program itself.
std::string source_line(const SourceProgram& program, const std::string& file, unsigned line);

/// Gives a finding that has a line the text there, and adds the place to its sentence.
void quote_source(Finding& finding, const std::vector<SourceProgram>& programs);

}  // namespace clrepro
