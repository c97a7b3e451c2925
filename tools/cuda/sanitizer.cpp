#include "tools/cuda/sanitizer.h"

#include <algorithm>
#include <charconv>
#include <cstdlib>
#include <sstream>

#include "base/files.h"
#include "format/cuda/rows.h"
#include "format/failure.h"
#include "tools/cuda/toolkit.h"

namespace clrepro::cuda {
namespace {

constexpr std::string_view report_mark = "========= ";

std::string_view line_around(std::string_view text, std::size_t at) {
  const std::size_t begin = text.rfind('\n', at) + 1;
  return text.substr(begin, text.find('\n', at) - begin);
}

std::optional<std::uint64_t> number_after(std::string_view text, std::string_view mark, int base) {
  const std::size_t at = text.find(mark);
  std::uint64_t number = 0;
  if (at == text.npos) return std::nullopt;
  std::from_chars(text.data() + at + mark.size(), text.data() + text.size(), number, base);
  return number;
}

}  // namespace

// The driver prints "file:line: function: block: [0,0,0], thread: [7,0,0] Assertion `condition` failed."
void add_assertion(Outcome& outcome, std::string_view output) {
  if (outcome.signature.code != failed_assert) return;
  // The output's first line may be cut.
  const std::size_t at = output.rfind("Assertion `");
  if (at == output.npos) return;
  const std::string_view line = line_around(output, at);
  const std::string_view condition = line.substr(line.rfind("Assertion `"));
  outcome.signature.text = condition.substr(0, condition.find_last_not_of('.') + 1);
  outcome.detail = line;
  outcome.kernel_line = line_named_by(line);
}

std::optional<std::filesystem::path> find_sanitizer() { return find_toolkit_program("compute-sanitizer"); }

std::optional<std::filesystem::path> find_sanitizer_api() {
  std::vector<std::filesystem::path> folders;
  std::istringstream library_path(std::getenv("LD_LIBRARY_PATH") ? std::getenv("LD_LIBRARY_PATH") : "");
  for (std::string folder; std::getline(library_path, folder, ':');)
    if (!folder.empty()) folders.push_back(std::filesystem::absolute(folder));
  // The program in a toolkit's bin only starts the one in the sanitizer's own folder.
  if (const auto program = find_sanitizer()) {
    const std::filesystem::path folder = std::filesystem::canonical(*program).parent_path();
    folders.insert(folders.end(), {folder, folder.parent_path() / "compute-sanitizer"});
  }
  std::error_code unreadable;
  for (const std::filesystem::path& folder : folders)
    if (auto library = folder / "libsanitizer-public.so"; std::filesystem::exists(library, unreadable))
      return library;
  return std::nullopt;
}

std::string_view name_of(Sanitizer tool) {
  return tool == Sanitizer::racecheck ? "racecheck" : tool == Sanitizer::initcheck ? "initcheck" : "memcheck";
}

Launch under_sanitizer(Launch player, Sanitizer tool) {
  if (tool == Sanitizer::none) return player;
  const auto sanitizer = find_sanitizer();
  if (!sanitizer) throw Error("compute-sanitizer is not installed; it comes with the CUDA toolkit");
  std::vector<std::string> words = {
      sanitizer->string(), "--tool", std::string(name_of(tool)), "--print-limit", "1",
      "--show-backtrace",  "no"};
  if (tool == Sanitizer::memcheck) words.insert(words.end(), {"--report-api-errors", "no"});
  // Its warnings are about the threads of one warp, which many libraries let share memory.
  if (tool == Sanitizer::racecheck) words.insert(words.end(), {"--print-level", "error"});
  // A copy of padding to the host would be the one report.
  if (tool == Sanitizer::initcheck) words.insert(words.end(), {"--check-api-memory-access", "no"});
  player.argv.insert(player.argv.begin(), words.begin(), words.end());
  return player;
}

std::optional<std::string> first_report(Sanitizer tool, std::string_view output) {
  const auto find_any = [&](std::initializer_list<const char*> beginnings) {
    std::size_t earliest = output.npos;
    for (const char* words : beginnings)
      earliest = std::min(earliest, output.find(std::string(report_mark) + words));
    return earliest;
  };
  const std::size_t first = tool == Sanitizer::racecheck ? find_any({"Error: Race"})
                            : tool == Sanitizer::initcheck
                                ? find_any({"Uninitialized "})
                                : find_any({"Invalid ", "Out-of-range shared or local address",
                                            "Misaligned shared or local address"});
  if (first == output.npos) {
    const bool is_clean = tool == Sanitizer::racecheck
                              ? output.find("displayed (0 errors") != output.npos
                              : output.find("ERROR SUMMARY: 0 errors") != output.npos;
    return is_clean ? std::optional<std::string>("") : std::nullopt;
  }
  std::string report;
  for (std::string_view rest = output.substr(first); rest.starts_with(report_mark);) {
    std::string_view line = rest.substr(0, rest.find('\n'));
    rest.remove_prefix(std::min(line.size() + 1, rest.size()));
    line.remove_prefix(std::min(line.find_first_not_of("= "), line.size()));
    if (line.empty()) break;
    report.append(report.empty() ? "" : "\n").append(line);
  }
  return report;
}

std::string summary_of(std::string report) {
  report.erase(std::min(report.find('\n', report.find('\n') + 1), report.size()));
  std::ranges::replace(report, '\n', ' ');
  for (std::size_t at = 0; (at = report.find(" in /", at)) != std::string::npos;) {
    at += 4;
    report.erase(at, report.rfind('/', report.find(':', at)) + 1 - at);
  }
  return report.substr(report.starts_with("Error: ") ? 7 : 0);
}

std::optional<Caller> line_in_report(std::string_view report) {
  const std::size_t instruction = report.find("+0x");
  const std::size_t place = report.find(" in ", instruction);
  return place < report.find('\n', instruction) ? line_named_by(report.substr(place + 4)) : std::nullopt;
}

void add_sanitizer_report(Outcome& outcome, std::string_view output) {
  std::string report = first_report(Sanitizer::memcheck, output).value_or("");
  if (report.empty() || !outcome.failed()) return;
  outcome.signature.text = report.substr(0, report.find('\n'));
  outcome.signature.place = std::to_string(number_after(report, "+0x", 16).value_or(0));
  outcome.fault_address = number_after(report, " 0x", 16);
  outcome.kernel_line = line_in_report(report);
  outcome.checker_faults =
      std::max<std::uint64_t>(number_after(output, "ERROR SUMMARY: ", 10).value_or(1), 1);
  outcome.detail = report + (outcome.checker_faults > 1 ? "\nOther threads fault too." : "");
}

}  // namespace clrepro::cuda
