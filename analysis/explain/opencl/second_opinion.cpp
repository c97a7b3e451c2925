#include "analysis/explain/opencl/second_opinion.h"

#include "format/quirks.h"
#include "model/editing/dependencies.h"
#include "model/editing/from_source.h"
#include "model/opencl/work_groups.h"

namespace clrepro::opencl {

std::optional<Trace> work_group_of(const TracedLaunch& traced) {
  if (!traced.alone || traced.depends_on_other_work_items) return std::nullopt;
  const Trace built = built_from_source(*traced.alone);
  return with_groups_of(built, built.steps.size() - 1, {traced.access.work_item});
}

bool follows_other_launches(const Trace& trace, std::uint64_t launch) {
  std::vector<bool> kept(trace.steps.size());
  kept[position_of_call(trace, launch).value()] = true;
  kept = with_needs(trace, std::move(kept), Follow::changes);
  bool found = false;
  for_each_call(trace, [&](std::size_t position, const Call& call) {
    found |= kept[position] && call.row().trait == Trait::launch && call.index != launch;
  });
  return found || !trace.metadata.restores.empty();
}

std::vector<std::string> independent_devices(const Inquiry& inquiry, const std::string& own_platform) {
  if (!inquiry.asked.others.empty()) return inquiry.asked.others;
  for (const ListedDevice& listed :
       list_devices(ApiName::opencl, inquiry.trace.metadata.application.pointer_bits))
    if (are_independent(listed.device.platform_name, own_platform) &&
        !has_quirk(listed.device, QuirkKind::interprets_kernels))
      return {listed.index};
  return {};
}

}  // namespace clrepro::opencl
