#include "model/state/unfinished_launches.h"

#include <algorithm>
#include <tuple>

#include "base/text.h"
#include "format/reader.h"
#include "model/state/state.h"

namespace clrepro {

std::vector<LaunchGroup> unfinished_launches(const std::filesystem::path& trace) {
  struct Launch {
    ObjectId queue;
    std::uint32_t site;
    ObjectId kernel;
    auto operator<=>(const Launch&) const = default;
  };
  std::map<Launch, std::uint64_t> first_calls;
  Reader reader = Reader::unchecked(trace);
  State kernels(reader.metadata());
  while (const auto step = reader.next()) {
    const auto* const call = std::get_if<Call>(&*step);
    if (!call || call->status != 0) continue;
    const ObjectId queue = call->find(Role::queue).id();
    if (call->row().made == ObjectType::program || call->row().made == ObjectType::kernel)
      kernels.apply(call->index, *call);
    if (call->meaning() == Meaning::launch)
      first_calls.try_emplace({queue, call->site, call->find(Role::kernel).id()}, call->index);
    if (call->row().trait == Trait::wait && !call->row().has(Role::subject_event))
      std::erase_if(first_calls, [&](const auto& entry) {
        return !call->row().has(Role::queue) || entry.first.queue == queue;
      });
  }
  std::map<std::uint64_t, Launch> in_order;
  for (const auto& [launch, call] : first_calls) in_order.emplace(call, launch);
  std::vector<LaunchGroup> groups;
  for (const auto& [call, launch] : in_order) {
    const CallSite site = reader.metadata().call_site(launch.site);
    std::string line = site.empty() ? "" : to_string(site.front());
    if (!site.empty() && !site.front().module.empty()) line += " in " + printable(site.front().module);
    auto group = std::ranges::find(groups, line, &LaunchGroup::line);
    if (group == groups.end()) group = groups.insert(group, {line});
    if (const Kernel* const kernel = kernels.kernel(launch.kernel)) group->kernels.insert(kernel->name);
  }
  return groups;
}

}  // namespace clrepro
