#include "base/memory_limit.h"

#include <sys/resource.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>

namespace clrepro {
namespace {

/// A group is bound by the limits of the groups above it too. A file that holds "max" sets none.
std::uint64_t lowest_in_groups(const std::filesystem::path& root, std::filesystem::path group,
                               const char* file) {
  std::uint64_t lowest = UINT64_MAX;
  while (true) {
    if (std::uint64_t bytes = 0; std::ifstream(root / group.relative_path() / file) >> bytes)
      lowest = std::min(lowest, bytes);
    if (!group.has_relative_path()) return lowest;
    group = group.parent_path();
  }
}

/// Each line of /proc/self/cgroup is "NUMBER:CONTROLLERS:GROUP". Version 2 names no controllers.
std::uint64_t control_group_limit() {
  std::uint64_t lowest = UINT64_MAX;
  std::ifstream lines("/proc/self/cgroup");
  for (std::string number, controllers, group; std::getline(lines, number, ':') &&
                                               std::getline(lines, controllers, ':') &&
                                               std::getline(lines, group);) {
    if (controllers.empty())
      lowest = std::min(lowest, lowest_in_groups("/sys/fs/cgroup", group, "memory.max"));
    if (controllers == "memory")
      lowest = std::min(lowest, lowest_in_groups("/sys/fs/cgroup/memory", group, "memory.limit_in_bytes"));
  }
  return lowest;
}

std::uint64_t soft_limit(decltype(RLIMIT_AS) resource) {
  rlimit limit{};
  ::getrlimit(resource, &limit);
  return limit.rlim_cur;
}

}  // namespace

MemoryLimit memory_limit() {
  MemoryLimit lowest{static_cast<std::uint64_t>(::sysconf(_SC_PHYS_PAGES) * ::sysconf(_SC_PAGESIZE)),
                     "this machine"};
  for (const MemoryLimit& limit : {MemoryLimit{control_group_limit(), "this container or job (its cgroup)"},
                                   MemoryLimit{soft_limit(RLIMIT_AS), "`ulimit -v`"},
                                   MemoryLimit{soft_limit(RLIMIT_DATA), "`ulimit -d`"}})
    if (limit.bytes < lowest.bytes) lowest = limit;
  return lowest;
}

}  // namespace clrepro
