#include "analysis/doctor.h"
#include "monitor/linux/proc.h"
#include "monitor/watch.h"
#include "replay/launch.h"
#include "replay/sandbox.h"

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
  std::vector<Checkup> checkups = {
      check_stacks(),
      check_program("oclgrind", find_program({"oclgrind"}), "kernels are not checked for overruns and races"),
      {"bubblewrap", why_no_sandbox().empty(), false,
       why_no_sandbox().empty()
           ? "it confines the traces of others"
           : why_no_sandbox() + "; a trace that is not your own needs --yes on a CPU device"}};
  if (!has_cuda_support())
    checkups.push_back({"CUDA", false, false, "this build was made without the CUDA headers"});
  return checkups;
}

std::string why_layer_stays_out() {
  return "the OpenCL loader honours neither OPENCL_LAYERS nor OCL_ICD_FILENAMES; install ocl-icd 2.3 or "
         "later, and put its folder first in LD_LIBRARY_PATH";
}

}  // namespace clrepro
