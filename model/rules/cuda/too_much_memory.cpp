// A GPU cannot give more memory than it has.
#include <fmt/core.h>

#include "base/text.h"
#include "model/cuda/calls.h"
#include "model/rules/rule.h"

namespace clrepro::rules {
namespace {

/// Frameworks and nvidia-smi count a GPU's memory in powers of two.
std::string memory_size(std::uint64_t bytes) {
  constexpr double gibibyte = 1 << 30;
  return bytes < (1U << 30) ? human_size(bytes)
                            : fmt::format("{:.1f} GiB", static_cast<double>(bytes) / gibibyte);
}

bool takes_device_memory(const Call& call) {
  return call.meaning() == Meaning::allocate && cuda::home_of(cuda::row_of(call)) == cuda::Home::device;
}

void check_free_memory(Scan& scan, const Call& call) {
  const Device* const device = scan.trace.metadata.device();
  if (!scan.fails_in(call) || call.status != cuda::out_of_memory || !takes_device_memory(call) || !device)
    return;
  const std::uint64_t total = limit_of(*device, Limit::global_memory);
  const std::uint64_t asked = call.find(Role::size).number();
  std::uint64_t held = 0;
  for (const ObjectId id : scan.state.held(ObjectType::shared_memory))
    if (takes_device_memory(*maker_of(scan.trace, scan.state, id))) held += scan.state.memory(id)->size;
  // With a gap, some of that may be on another GPU.
  const bool holds_too_much = scan.trace.metadata.gaps.empty() && asked + held > total;
  if (total == 0 || (asked <= total && !holds_too_much)) return;
  scan.report(
      call,
      {FindingKind::device_limit,
       fmt::format(
           "asks for {}{}, and the GPU has {} in all", memory_size(asked),
           asked > total ? "" : fmt::format(" beside the {} that the application holds", memory_size(held)),
           memory_size(total)),
       Proof::proven},
      Harm::nothing);
}

}  // namespace

std::unique_ptr<Rule> too_much_memory() { return for_each_call(check_free_memory); }

}  // namespace clrepro::rules
