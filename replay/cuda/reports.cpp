#include "replay/cuda/reports.h"

#include <charconv>

#include "base/files.h"

namespace clrepro::cuda {
namespace {

constexpr std::string_view report_mark = "========= ";

std::string_view line_around(std::string_view text, std::size_t at) {
  const std::size_t begin = text.rfind('\n', at) + 1;
  return text.substr(begin, text.find('\n', at) - begin);
}

std::optional<std::uint64_t> hexadecimal_after(std::string_view text, std::string_view mark) {
  const std::size_t at = text.find(mark);
  std::uint64_t number = 0;
  if (at == text.npos) return std::nullopt;
  std::from_chars(text.data() + at + mark.size(), text.data() + text.size(), number, 16);
  return number;
}

}  // namespace

// The driver prints "file:line: function: block: [0,0,0], thread: [7,0,0] Assertion `condition` failed."
void add_assertion(Outcome& outcome, std::string_view output) {
  constexpr std::int32_t failed_assert = 710;
  if (outcome.signature.code != failed_assert) return;
  // The output's first line may be cut.
  const std::size_t at = output.rfind("Assertion `");
  if (at == output.npos) return;
  const std::string_view line = line_around(output, at);
  const std::string_view condition = line.substr(line.rfind("Assertion `"));
  outcome.signature.text = condition.substr(0, condition.find_last_not_of('.') + 1);
  outcome.detail = line;
}

std::optional<std::filesystem::path> find_sanitizer() {
  const std::filesystem::path usual = "/usr/local/cuda/bin/compute-sanitizer";
  const auto found = find_program({"compute-sanitizer"});
  return found || !is_executable(usual) ? found : usual;
}

Launch under_sanitizer(Launch player) {
  const auto sanitizer = find_sanitizer();
  if (!sanitizer) throw Error("compute-sanitizer is not installed; it comes with the CUDA toolkit");
  player.argv.insert(player.argv.begin(), {sanitizer->string(), "--tool", "memcheck", "--report-api-errors",
                                           "no", "--print-limit", "1", "--show-backtrace", "no"});
  return player;
}

void add_sanitizer_report(Outcome& outcome, std::string_view output) {
  const std::size_t first = output.find(std::string(report_mark) + "Invalid ");
  if (first == output.npos || !outcome.failed()) return;
  std::string report;
  for (std::string_view rest = output.substr(first); rest.starts_with(report_mark);) {
    std::string_view line = rest.substr(0, rest.find('\n'));
    rest.remove_prefix(std::min(line.size() + 1, rest.size()));
    line.remove_prefix(std::min(line.find_first_not_of("= "), line.size()));
    if (line.empty()) break;
    report.append(report.empty() ? "" : "\n").append(line);
  }
  outcome.signature.text = report.substr(0, report.find('\n'));
  outcome.signature.place = std::to_string(hexadecimal_after(report, "+0x").value_or(0));
  outcome.fault_address = hexadecimal_after(report, " 0x");
  outcome.detail = std::move(report);
}

bool has_sanitizer_report(const Outcome& outcome) { return outcome.signature.text.starts_with("Invalid "); }

bool same_access(const Outcome& first, const Outcome& second) {
  return first.signature.text == second.signature.text && first.signature.place == second.signature.place &&
         first.fault_address == second.fault_address;
}

}  // namespace clrepro::cuda
