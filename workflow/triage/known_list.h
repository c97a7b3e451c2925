// The text file of known failures: on each line an id, and behind it any note. "#" begins a comment.
#pragma once

#include <filesystem>
#include <set>
#include <string>
#include <vector>

#include "workflow/triage/triage.h"

namespace clrepro {

/// Warns of lines that begin with no id. Throws Error.
std::set<std::string> read_known_list(const std::filesystem::path& file);

/// Adds a line for each failure whose exact id it lacks, and leaves the others as they are. Throws Error.
void add_to_known_list(const std::filesystem::path& file, const std::vector<FailureGroup>& failures);

}  // namespace clrepro
