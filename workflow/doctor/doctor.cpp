#include "workflow/doctor/doctor.h"

#include <fmt/core.h>

#include "base/files.h"
#include "capture/collection.h"
#include "replay/device_name.h"
#include "replay/runner.h"
#include "tools/clang.h"
#include "workflow/doctor/backend.h"

namespace clrepro {

namespace {

/// The application that is recorded is a player, replaying the probe.
Checkup check_recording(const ListedDevice& listed, const std::filesystem::path& folder, ApiName api) {
  const DoctorBackend& backend = doctor_backend(api);
  const Trace probe = backend.probe(listed.device);
  const auto is_last_call = [&](const auto& step) {
    const auto* call = std::get_if<Call>(step.get());
    return call && call->function == std::get<Call>(*probe.steps.back()).function;
  };
  save_trace(probe, folder / "probe.cltrace");
  const std::filesystem::path trace = folder / "recorded.cltrace";
  std::filesystem::remove(trace);
  const std::string self = own_executable().string();
  const Finished finished =
      run_tool({{self, "record", "--no-ptrace", "-o", trace.string(), "--", self, "replay",
                 (folder / "probe.cltrace").string(), "--device", listed.index, "--no-sandbox"}},
               {}, Seconds(120));
  Checkup checkup{"record and replay on " + listed.index};
  if (!finished.succeeded()) {
    checkup.text = "the driver cannot make a context; check it with " + std::string(backend.vendor_tool) +
                   ". " + finished.out.substr(0, finished.out.find('\n'));
  } else if (const std::string refusal = why_no_shared_memory(); !refusal.empty()) {
    checkup.text = refusal;
  } else if (!std::filesystem::exists(trace) || std::ranges::none_of(load_trace(trace).steps, is_last_call)) {
    checkup.text = backend.why_layer_stays_out();
  } else {
    const Run run = Runner().run({.trace = trace}, {.place = {listed.index}});
    checkup.passed = run.outcome.kind() == OutcomeKind::ok;
    checkup.text = checkup.passed ? to_string(listed.device) : run.obstacle + summarize(run.outcome);
  }
  return checkup;
}

}  // namespace

Checkup check_program(const char* name, const std::optional<std::filesystem::path>& found,
                      std::string_view use, const Packages& packages) {
  return {
      .name = name,
      .passed = found.has_value(),
      .needed = false,
      .text = found ? found->string() : fmt::format("not installed, so {}{}", use, how_to_install(packages))};
}

std::vector<Checkup> check_machine() {
  const ScratchFolder scratch;
  std::vector<Checkup> checkups;
  std::vector<Checkup> tools;
  for (const ApiName api : all_apis) {
    const std::vector<ListedDevice> devices = list_devices(api);
    for (const ListedDevice& device : devices)
      checkups.push_back(check_recording(device, scratch.path(), api));
    std::ranges::move(doctor_backend(api).check_tools(!devices.empty()), std::back_inserter(tools));
  }
  if (checkups.empty())
    checkups.push_back({"devices", false, true, std::string("none; ") + how_to_get_a_device});
  std::ranges::move(tools, std::back_inserter(checkups));
  checkups.push_back(check_program("cc", find_program({"cc", "gcc", "clang"}),
                                   "a ticket's repro.c cannot be tried",
                                   {"gcc libc6-dev", "gcc", "gcc", "gcc", "c-compiler"}));
  checkups.push_back(check_program(
      "clang", find_clang(), "the accesses of kernels are not tested, and a cause names no line and no value",
      {"clang", "clang", "clang", "clang", "clang-19"}));
  for (Checkup& checkup : check_system()) checkups.push_back(std::move(checkup));

  return checkups;
}

}  // namespace clrepro
