#include "analysis/doctor.h"

#include <fmt/core.h>

#include "analysis/clang.h"
#include "base/files.h"
#include "capture/collection.h"
#include "replay/cuda/reports.h"
#include "replay/device_name.h"
#include "replay/runner.h"

namespace clrepro {

namespace {

/// The application that is recorded is a player, replaying the probe.
Checkup check_recording(const ListedDevice& listed, const std::filesystem::path& folder, ApiName api) {
  const bool is_cuda = api == ApiName::cuda;
  save_trace(is_cuda ? cuda::probe_trace() : probe_trace(listed.device), folder / "probe.cltrace");
  const std::filesystem::path trace = folder / "recorded.cltrace";
  std::filesystem::remove(trace);
  const std::string self = own_executable().string();
  const Finished finished =
      run_tool({{self, "record", "--no-ptrace", "-o", trace.string(), "--", self, "replay",
                 (folder / "probe.cltrace").string(), "--device", listed.index, "--no-sandbox"}},
               {}, Seconds(120));
  Checkup checkup{"record and replay on " + listed.index};
  if (!finished.succeeded()) {
    checkup.text = "the driver cannot make a context; check it with " +
                   std::string(is_cuda ? "nvidia-smi. " : "clinfo. ") +
                   finished.out.substr(0, finished.out.find('\n'));
  } else if (const std::string refusal = why_no_shared_memory(); !refusal.empty()) {
    checkup.text = refusal;
  } else if (is_cuda && !std::filesystem::exists(trace)) {
    checkup.text = "the loader ignores LD_AUDIT, through which the layer gets into a CUDA program";
  } else if (!is_cuda && (!std::filesystem::exists(trace) || !holds_probe(load_trace(trace)))) {
    checkup.text = why_layer_stays_out();
  } else {
    const Run run = Runner().run({.trace = trace}, {.device = listed.index});
    checkup.passed = run.outcome.kind() == OutcomeKind::ok;
    checkup.text = checkup.passed ? to_string(listed.device) : run.obstacle + summarize(run.outcome);
  }
  return checkup;
}

}  // namespace

Checkup check_program(const char* name, const std::optional<std::filesystem::path>& found,
                      std::string_view use) {
  return {.name = name,
          .passed = found.has_value(),
          .needed = false,
          .text = found ? found->string() : fmt::format("not installed; {}", use)};
}

std::vector<Checkup> check_machine() {
  const ScratchFolder scratch;
  const std::vector<ListedDevice> devices = list_devices();
  std::vector<Checkup> checkups;
  const std::vector<ListedDevice> gpus = list_devices(ApiName::cuda);
  if (devices.empty() && gpus.empty())
    checkups.push_back({"devices", false, true, std::string("none; ") + how_to_get_a_device});
  for (const ListedDevice& device : devices)
    checkups.push_back(check_recording(device, scratch.path(), ApiName::opencl));
  for (const ListedDevice& gpu : gpus)
    checkups.push_back(check_recording(gpu, scratch.path(), ApiName::cuda));
  if (!gpus.empty())
    checkups.push_back(check_program("compute-sanitizer", cuda::find_sanitizer(),
                                     "a CUDA kernel's faulting access and line are not found"));
  checkups.push_back(
      check_program("cc", find_program({"cc", "gcc", "clang"}), "a ticket's repro.c cannot be tried"));
  checkups.push_back(check_program("clang", find_clang(),
                                   "minimizing source is slower, and not checked for undefined behaviour"));
  for (Checkup& checkup : check_system()) checkups.push_back(std::move(checkup));

  return checkups;
}

}  // namespace clrepro
