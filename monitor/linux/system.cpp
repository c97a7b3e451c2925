#include "monitor/system.h"

#include <fmt/core.h>
#include <sys/resource.h>
#include <sys/utsname.h>

#include <algorithm>
#include <array>

#include "monitor/gpu_resets.h"
#include "monitor/linux/proc.h"

namespace clrepro {
namespace {

/// Parameters that bear on drivers. The others name disks, hosts and addresses, or may hold secrets.
bool bears_on_drivers(std::string_view parameter) {
  constexpr std::array prefixes = {
      "i915.",     "xe.",       "amdgpu.",     "radeon.",  "nouveau.",
      "nvidia",    "drm.",      "iommu",       "intel_",   "amd_",
      "pci",       "nomodeset", "mitigations", "hugepage", "transparent_hugepage",
      "numa",      "mem=",      "cma=",        "swiotlb",  "ttm.",
      "modprobe.", "quiet",     "splash",      "isolcpus", "nosmt",
      "preempt",   "clearcpuid"};
  return std::ranges::any_of(prefixes, [&](const char* prefix) { return parameter.starts_with(prefix); });
}

std::string command_line() {
  const std::string whole = read_text("/proc/cmdline");
  std::string kept;
  unsigned others = 0;
  for (const std::string_view parameter : split(whole, ' ')) {
    if (bears_on_drivers(parameter))
      kept += fmt::format("{} ", parameter);
    else
      ++others;
  }
  return fmt::format("{}({} other parameters left out)", kept, others);
}

std::vector<std::string> gpus() {
  std::vector<std::string> found;
  std::error_code ignored;
  for (const auto& device : std::filesystem::directory_iterator("/sys/bus/pci/devices", ignored)) {
    const std::string event = read_text(device.path() / "uevent");
    const unsigned long base_class = std::strtoul(field_of(event, "PCI_CLASS").c_str(), nullptr, 16) >> 16;
    constexpr unsigned display = 0x03;
    constexpr unsigned accelerator = 0x12;
    if (base_class != display && base_class != accelerator) continue;
    const std::string driver = field_of(event, "DRIVER");
    found.push_back(fmt::format("PCI {} (subsystem {}, revision {}), kernel driver {} {}",
                                field_of(event, "PCI_ID"), field_of(event, "PCI_SUBSYS_ID"),
                                read_text(device.path() / "revision"), driver.empty() ? "none" : driver,
                                read_text(device.path() / "driver/module/version")));
    if (found.back().ends_with(' ')) found.back().pop_back();
  }
  std::ranges::sort(found);
  return found;
}

}  // namespace

std::string processor_in(std::string_view cpuinfo) {
  if (std::string name = field_of(cpuinfo, "model name"); !name.empty()) return name;
  // ARM64 gives only numbers.
  const std::string part = field_of(cpuinfo, "CPU part");
  return part.empty() ? ""
                      : fmt::format("implementer {}, part {}", field_of(cpuinfo, "CPU implementer"), part);
}

void note_own_limits(Application& application) {
  if (rlimit stack{}; ::getrlimit(RLIMIT_STACK, &stack) == 0) application.stack_limit = stack.rlim_cur;
  if (rlimit memory{}; ::getrlimit(RLIMIT_AS, &memory) == 0 && memory.rlim_cur != RLIM_INFINITY)
    application.memory_limit = memory.rlim_cur;
}

std::optional<ResetLimit> ResetLimit::of_this_system() { return std::nullopt; }

System describe_system() {
  utsname names{};
  ::uname(&names);
  return {.distribution = field_of(read_text("/etc/os-release"), "PRETTY_NAME"),
          .kernel = fmt::format("{} {} {}", names.sysname, names.release, names.machine),
          .kernel_command_line = command_line(),
          .cpu = processor_in(read_text("/proc/cpuinfo")),
          .gpus = gpus()};
}

}  // namespace clrepro
