// Reads what NVIDIA's driver and compute-sanitizer print about a kernel that has died.
#pragma once
#include "format/outcome.h"
#include "tools/sanitizer_tool.h"

namespace clrepro::cuda {

/// Gives the outcome of a failed `assert` its condition, its line and its thread.
void add_assertion(Outcome& outcome, std::string_view output);

std::optional<std::filesystem::path> find_sanitizer();
/// The library of its Sanitizer API: in a folder of LD_LIBRARY_PATH, or beside that program.
std::optional<std::filesystem::path> find_sanitizer_api();
Launch under_sanitizer(Launch player, Sanitizer tool);
std::string_view name_of(Sanitizer tool);

/// The lines of the tool's first report on a kernel; empty if it made none. Nothing if its output does not
/// show that it saw the run to its end.
std::optional<std::string> first_report(Sanitizer tool, std::string_view output);

/// The source line of the first instruction that a report names, if it has one.
std::optional<Caller> line_in_report(std::string_view report);

/// Puts memcheck's first error into the outcome: as the signature's text "Invalid __global__ read of size 4
/// bytes", as its place the instruction's offset, the fault's address, and as the detail the whole report.
void add_sanitizer_report(Outcome& outcome, std::string_view output);

/// The report's first two lines, which name the accesses, as one. Their files lose their folders.
std::string summary_of(std::string report);

}  // namespace clrepro::cuda
