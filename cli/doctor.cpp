// clrepro doctor: tries recording and replaying for real, and names the mend for what fails.
#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "base/files.h"
#include "capture/session.h"
#include "cli/commands.h"
#include "cli/output.h"
#include "format/text.h"
#include "format/trace.h"
#include "monitor/linux/proc.h"
#include "monitor/watch.h"
#include "replay/runner.h"

namespace clrepro {
namespace {

struct Checkup {
  std::string name;
  bool passed = false;
  bool needed = true;
  std::string text;  ///< what was found, or the mend
};

/// The patient is a player, which is a real OpenCL application, replaying the smallest trace that makes a
/// context.
Checkup check_recording(const ListedDevice& listed, const std::filesystem::path& folder) {
  Trace probe;
  Device& device = probe.metadata.devices.emplace_back(listed.device);
  device.platform = ObjectId{1};
  device.device = ObjectId{2};
  device.used = true;
  probe.append(make_call(FunctionId::clCreateContext,
                         {{"num_devices", Number{1}}, {"device_list", List{Handle{device.device}}}},
                         ObjectId{3}));
  probe.append(make_call(FunctionId::clCreateBuffer, {{"context", Handle{ObjectId{3}}}, {"size", Number{4}}},
                         ObjectId{4}));
  save_trace(probe, folder / "probe.cltrace");
  const std::filesystem::path trace = folder / "recorded.cltrace";
  std::filesystem::remove(trace);
  const Finished finished =
      run_tool({{std::filesystem::read_symlink("/proc/self/exe"), "record", "--no-ptrace", "-o", trace, "--",
                 std::filesystem::read_symlink("/proc/self/exe"), "replay", folder / "probe.cltrace",
                 "--device", listed.index}},
               {}, Seconds(120));
  Checkup checkup{"record and replay on " + listed.index};
  bool saw_buffer = false;
  if (std::filesystem::exists(trace))
    for (const auto& step : load_trace(trace).steps)
      if (const auto* call = std::get_if<Call>(step.get()))
        saw_buffer = saw_buffer || call->function == FunctionId::clCreateBuffer;
  if (!finished.succeeded()) {
    checkup.text = "the driver cannot make a context; check it with clinfo. " +
                   finished.out.substr(0, finished.out.find('\n'));
  } else if (!saw_buffer) {
    checkup.text =
        "the OpenCL loader honours neither OPENCL_LAYERS nor OCL_ICD_FILENAMES; install ocl-icd 2.3 or "
        "later, and put its folder first in LD_LIBRARY_PATH";
  } else {
    const Run run = Runner().run({.trace = trace}, {.device = listed.index});
    checkup.passed = run.outcome.kind() == OutcomeKind::ok;
    checkup.text = checkup.passed ? to_string(listed.device) : run.obstacle + summarize(run.outcome);
  }
  return checkup;
}

Checkup check_ptrace() {
  Process patient({{"sleep", "10"}});
  const std::string refusal = Watch(patient.pid(), true).refusal();
  if (!refusal.empty()) return {"stacks", false, false, refusal};
  const std::string scope = read_text("/proc/sys/kernel/yama/ptrace_scope");
  return {"stacks", true, false,
          scope == "1" ? "ptrace works; `attach` needs root, kernel.yama.ptrace_scope=0 or `record --dormant`"
                       : "ptrace works"};
}

Checkup check_program(const char* name, std::initializer_list<std::string_view> programs,
                      std::string_view use) {
  const auto found = find_program(programs);
  return {name, found.has_value(), false, found ? found->string() : fmt::format("not installed; {}", use)};
}

int doctor_command(bool json) {
  const ScratchFolder scratch;
  const std::vector<ListedDevice> devices = list_devices();
  std::vector<Checkup> checkups;
  if (devices.empty())
    checkups.push_back({"devices", false, true,
                        "none; install a driver, such as pocl-opencl-icd, and check OCL_ICD_VENDORS"});
  for (const ListedDevice& device : devices) checkups.push_back(check_recording(device, scratch.path()));
  checkups.push_back(check_ptrace());
  checkups.push_back(check_program("cc", {"cc"}, "a ticket's repro.c cannot be tried"));
  checkups.push_back(check_program(
      "clang", {"clang", "clang-19", "clang-18", "clang-17", "clang-16", "clang-15", "clang-14"},
      "minimizing source is slower, and not checked for undefined behaviour"));
  checkups.push_back(
      check_program("oclgrind", {"oclgrind"}, "kernels are not checked for overruns and races"));
  checkups.push_back(check_program("bubblewrap", {"bwrap"}, "`replay --sandbox` needs it"));

  const bool healthy =
      std::ranges::all_of(checkups, [](const Checkup& checkup) { return checkup.passed || !checkup.needed; });
  Json list = Json::array();
  for (const Checkup& checkup : checkups) {
    list.push_back({{"name", checkup.name},
                    {"passed", checkup.passed},
                    {"needed", checkup.needed},
                    {"text", checkup.text}});
    const std::string verdict = checkup.passed   ? coloured("ok  ", Colour::green)
                                : checkup.needed ? coloured("FAIL", Colour::red)
                                                 : coloured("note", Colour::yellow);
    if (!json) fmt::print("{} {}: {}\n", verdict, checkup.name, printable(checkup.text));
  }
  if (json) print_json({{"healthy", healthy}, {"checks", list}});
  return healthy ? 0 : 1;
}

}  // namespace

void add_doctor(Command& root) {
  const auto json = std::make_shared<bool>();
  root.command("doctor", "Test whether recording works here, and name the mend if not", "clrepro doctor")
      .json(*json)
      .action([json] { return doctor_command(*json); });
}

}  // namespace clrepro
