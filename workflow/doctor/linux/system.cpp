#include "monitor/linux/proc.h"
#include "monitor/watch.h"
#include "tools/sandbox.h"
#include "workflow/doctor/doctor.h"

namespace clrepro {

/// Stacks need ptrace, which Yama or a container may refuse.
static Checkup check_stacks() {
  Process child({{"sleep", "10"}});
  const std::string refusal = Watch(child.pid(), true).refusal();
  if (!refusal.empty()) return {"stacks", false, false, refusal};
  const std::string scope = read_text("/proc/sys/kernel/yama/ptrace_scope");
  return {"stacks", true, false,
          scope == "1" ? "ptrace works; `attach` needs root, kernel.yama.ptrace_scope=0 or `record --dormant`"
                       : "ptrace works"};
}

std::vector<Checkup> check_system() {
  constexpr std::string_view name = "bubblewrap";
  return {check_stacks(),
          {"bubblewrap", why_no_sandbox().empty(), false,
           why_no_sandbox().empty()
               ? "it confines the traces of others"
               : why_no_sandbox() + "; a trace that is not your own needs --yes on a CPU device" +
                     (find_program({"bwrap"}) ? "" : how_to_install({name, name, name, name, name}))}};
}

}  // namespace clrepro
