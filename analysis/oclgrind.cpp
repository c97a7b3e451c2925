#include "analysis/oclgrind.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <sstream>

#include "base/files.h"

namespace clrepro {
namespace {

KernelFault fault_of(const std::string& headline) {
  constexpr std::array<std::pair<std::string_view, FaultKind>, 7> kinds = {
      {{"Invalid read", FaultKind::invalid_access},
       {"Invalid write", FaultKind::invalid_access},
       {"exceeds static array", FaultKind::invalid_access},
       {"Invalid memory", FaultKind::invalid_access},
       {"data race", FaultKind::race},
       {"ninitialized", FaultKind::uninitialized},
       {"divergence", FaultKind::divergence}}};
  const auto* found =
      std::ranges::find_if(kinds, [&](const auto& row) { return headline.find(row.first) != headline.npos; });
  return {.kind = found == kinds.end() ? FaultKind::other : found->second,
          .text = headline,
          .is_write = headline.starts_with("Invalid write"),
          .is_address = headline.starts_with("Uninitialized address")};
}

/// A report is a headline and the indented lines under it.
std::vector<KernelFault> read_faults(const std::string& log) {
  std::vector<KernelFault> faults;
  std::istringstream lines(log);
  for (std::string line; std::getline(lines, line);) {
    if (line.empty() || line.starts_with("Oclgrind:")) continue;
    if (line[0] != '\t') {
      faults.push_back(fault_of(line));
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

std::string_view name_of(FaultKind kind) {
  constexpr std::array<std::string_view, 5> names = {"divergence", "invalid-access", "other", "race",
                                                     "uninitialized"};
  return names.at(static_cast<std::size_t>(kind));
}

Simulation simulate(const std::filesystem::path& oclgrind, const SimulationOptions& options,
                    const std::function<Run(const RunOptions&)>& run) {
  const ScratchFolder folder;
  const std::filesystem::path log = folder.path() / "log";
  write_file(log, "");
  // Its own limits are below those of real devices.
  const Run ran =
      run({.device = oclgrind.string(),
           .timeout = options.time_limit,
           .time_limit = options.time_limit,
           .environment = {{"OCLGRIND_LOG", log.string()},
                           {"OCLGRIND_DATA_RACES", "1"},
                           {"OCLGRIND_UNINITIALIZED", options.find_uninitialized ? "1" : "0"},
                           {"OCLGRIND_MAX_ERRORS", "200"},
                           {"OCLGRIND_MAX_WGSIZE", "8192"},
                           {"OCLGRIND_LOCAL_MEM_SIZE", "4194304"},
                           {"OCLGRIND_GLOBAL_MEM_SIZE", "2147483648"},
                           {"OCLGRIND_BUILD_OPTIONS", options.optimize ? "" : "-cl-opt-disable"}}});
  Simulation simulation{
      .end = Simulation::End::finished, .faults = read_faults(read_file(log)), .seconds = ran.seconds};
  // It reports its own gaps, such as a built-in function that it lacks, like a kernel's faults.
  const bool gave_up = std::erase_if(simulation.faults, [](const auto& fault) {
                         return fault.text.starts_with("OCLGRIND FATAL");
                       }) > 0;
  if (ran.outcome.kind() == OutcomeKind::ok && !gave_up) return simulation;
  if (ran.seconds > options.time_limit || ran.outcome.kind() == OutcomeKind::hang) {
    simulation.end = Simulation::End::too_slow;
    simulation.reason = fmt::format("it did not finish within {:.0f} s", options.time_limit.count());
  } else {
    simulation.end = Simulation::End::cannot_run;
    simulation.reason = !ran.obstacle.empty() ? ran.obstacle
                        : gave_up
                            ? "it lacks something that the kernel uses"
                            : "the replay ended with " + to_string(portable_part(ran.outcome.signature));
  }
  return simulation;
}

}  // namespace clrepro
