// Stacks need ptrace, which Yama or a container may refuse.
#include "analysis/doctor.h"
#include "monitor/linux/proc.h"
#include "monitor/watch.h"

namespace clrepro {

Checkup check_stacks() {
  Process child({{"sleep", "10"}});
  const std::string refusal = Watch(child.pid(), true).refusal();
  if (!refusal.empty()) return {"stacks", false, false, refusal};
  const std::string scope = read_text("/proc/sys/kernel/yama/ptrace_scope");
  return {"stacks", true, false,
          scope == "1" ? "ptrace works; `attach` needs root, kernel.yama.ptrace_scope=0 or `record --dormant`"
                       : "ptrace works"};
}

}  // namespace clrepro
