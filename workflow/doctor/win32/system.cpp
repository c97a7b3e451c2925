#include "monitor/system.h"

#include <fmt/core.h>

#include "base/streams.h"
#include "monitor/watch.h"
#include "workflow/doctor/doctor.h"

namespace clrepro {
namespace {

/// The child waits for a trace that never comes.
Checkup check_stacks() {
  const Pipe input;
  Process child({.argv = {own_executable().string(), "info", "-"}, .descriptors = {{0, input.read.get()}}});
  const std::string refusal = Watch(child.pid(), true).refusal();
  return {"stacks", refusal.empty(), false, refusal.empty() ? "a debugger may attach" : refusal};
}

Checkup check_32_bits() {
  const Finished listed = run_tool(
      {.argv = {own_executable().string(), "devices"}, .environment = {{"CLREPRO_PLAYER_BITS", "32"}}}, {},
      Seconds(120));
  return {"32-bit programs", listed.succeeded(), false,
          listed.succeeded() ? "they have a device too" : listed.err.substr(0, listed.err.find('\n'))};
}

}  // namespace

std::vector<Checkup> check_system() {
  const System system = describe_system();
  std::vector<Checkup> checkups = {
      check_stacks(),
      check_32_bits(),
      {"Windows", true, false, fmt::format("{}, build {}", system.distribution, system.kernel)},
      {"display time-out", true, false, system.display_timeout}};
  for (const std::string& gpu : system.gpus) checkups.push_back({"GPU", true, false, gpu});
  checkups.push_back(
      {"first report", false, false,
       fmt::format(
           "clrepro {} has run under Wine with PoCL, and never on Windows itself. A report to its developers "
           "should include all of this output, the command that you ran and what it printed, whether "
           "the program has 32 or 64 bits, whether it ran elevated, and any security software",
           tool_version())});
  return checkups;
}

}  // namespace clrepro
