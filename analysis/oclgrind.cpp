#include "analysis/oclgrind.h"

#include <fmt/core.h>

#include <array>
#include <chrono>
#include <cstdlib>
#include <sstream>

#include "base/files.h"

namespace clrepro {
namespace {

std::string kind_of(std::string_view headline) {
  constexpr std::array<std::pair<std::string_view, const char*>, 7> kinds = {
      {{"Invalid read", "invalid-access"},
       {"Invalid write", "invalid-access"},
       {"exceeds static array", "invalid-access"},
       {"Invalid memory", "invalid-access"},
       {"data race", "race"},
       {"ninitialized", "uninitialized"},
       {"divergence", "divergence"}}};
  for (const auto& [phrase, kind] : kinds)
    if (headline.find(phrase) != std::string_view::npos) return kind;
  return "other";
}

/// A report is a headline and the indented lines under it.
std::vector<KernelFault> read_faults(const std::string& log) {
  std::vector<KernelFault> faults;
  std::istringstream lines(log);
  for (std::string line; std::getline(lines, line);) {
    if (line.empty() || line.starts_with("Oclgrind:")) continue;
    if (line[0] != '\t') {
      faults.push_back({kind_of(line), line});
    } else if (!faults.empty()) {
      KernelFault& fault = faults.back();
      if (line.starts_with("\tKernel:")) fault.kernel = line.substr(line.rfind(' ') + 1);
      if (!line.starts_with("\tAt line ") || fault.line != 0) continue;
      fault.line = std::strtoul(&line[9], nullptr, 10);
      const std::string file = line.substr(line.find_last_of(" /") + 1);
      if (file != "input.cl:") fault.file = file.substr(0, file.size() - 1);
    }
  }
  return faults;
}

}  // namespace

std::optional<std::filesystem::path> find_oclgrind() {
  const auto program = find_program({"oclgrind"});
  if (!program) return std::nullopt;
  for (const char* folder : {"lib/oclgrind", "lib", "lib64"}) {
    auto library =
        std::filesystem::canonical(*program).parent_path().parent_path() / folder / "liboclgrind-rt-icd.so";
    if (std::filesystem::exists(library)) return library;
  }
  return std::nullopt;
}

Simulation simulate(const std::filesystem::path& oclgrind, RunRequest request, bool optimize,
                    bool uninitialized) {
  const ScratchFolder folder;
  const std::filesystem::path log = folder.path() / "log";
  write_file(log, "");
  // Its own limits are below those of real devices.
  Runner runner({.device = oclgrind.string(),
                 .environment = {{"OCLGRIND_LOG", log.string()},
                                 {"OCLGRIND_DATA_RACES", "1"},
                                 {"OCLGRIND_UNINITIALIZED", uninitialized ? "1" : "0"},
                                 {"OCLGRIND_MAX_ERRORS", "200"},
                                 {"OCLGRIND_MAX_WGSIZE", "8192"},
                                 {"OCLGRIND_LOCAL_MEM_SIZE", "4194304"},
                                 {"OCLGRIND_GLOBAL_MEM_SIZE", "2147483648"},
                                 {"OCLGRIND_BUILD_OPTIONS", optimize ? "" : "-cl-opt-disable"}}});
  const auto deadline = std::chrono::steady_clock::now() + request.timeout;
  const auto late = [&] { return std::chrono::steady_clock::now() > deadline; };
  request.cancelled = [&, cancelled = request.cancelled] { return late() || (cancelled && cancelled()); };
  const Run run = runner.run(request);

  Simulation simulation{.end = Simulation::End::finished, .faults = read_faults(read_file(log))};
  // It reports its own gaps, such as a built-in function that it lacks, like a kernel's faults.
  const bool gave_up = std::erase_if(simulation.faults, [](const auto& fault) {
                         return fault.text.starts_with("OCLGRIND FATAL");
                       }) > 0;
  if (run.outcome.kind() == OutcomeKind::ok && !gave_up) return simulation;
  if (late() || run.outcome.kind() == OutcomeKind::hang) {
    simulation.end = Simulation::End::too_slow;
    simulation.reason = fmt::format("it did not finish within {:.0f} s", request.timeout.count());
  } else {
    simulation.end = Simulation::End::cannot_run;
    simulation.reason = !run.obstacle.empty() ? run.obstacle
                        : gave_up
                            ? "it lacks something that the kernel uses"
                            : "the replay ended with " + to_string(portable_part(run.outcome.signature));
  }
  return simulation;
}

}  // namespace clrepro
