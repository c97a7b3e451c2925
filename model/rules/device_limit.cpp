// A launch and an allocation must keep within what the device reports.
#include <fmt/core.h>

#include "format/text.h"
#include "model/rules/rule.h"

namespace clrepro::rules {
namespace {

class DeviceLimit : public Rule {
 public:
  void see(Scan& scan, const Call& call) override {
    // The limits of several devices that are in use may differ, and the largest counts.
    if (!std::exchange(has_limits_, true))
      for (const Device& device : scan.trace.metadata.devices)
        for (const Limit limit :
             {Limit::allocation, Limit::local_memory, Limit::constant_buffer, Limit::group_size})
          if (device.used) limits_[limit] = std::max(limits_[limit], limit_of(device, limit));
    if (call.meaning() == Meaning::make_buffer || call.meaning() == Meaning::allocate)
      check(scan, call, Limit::allocation, call.find(Role::size).number(), "bytes in one allocation");
    if (call.meaning() == Meaning::launch) see_launch(scan, call);
  }

 private:
  void check(Scan& scan, const Call& call, Limit limit, std::uint64_t amount, std::string_view what,
             const KernelSources::Definition& source = {}) {
    if (limits_[limit] == 0 || amount <= limits_[limit]) return;
    // A driver that takes the launch has most likely compiled other source than the guess gives.
    if (!source.guess.empty() && !call.failed() && !scan.outcome().failed()) return;
    const std::string text = fmt::format(
        "asks for {} {}, and the device allows {}{}", with_commas(amount), what, with_commas(limits_[limit]),
        call.failed() || !source.guess.empty() ? "" : "; the driver should have refused it");
    scan.report(call, Scan::resting_on(source, {FindingKind::device_limit, text, Proof::proven}),
                Harm::anything);
  }

  void see_launch(Scan& scan, const Call& launch) {
    std::uint64_t group = 1;
    for (const Value& size : launch.find(Role::local_size).items()) group *= size.number();
    check(scan, launch, Limit::group_size, group, "work-items in a group");
    const auto* definition = limits_[Limit::local_memory] != 0 ? scan.definition(launch) : nullptr;
    if (!definition) return;
    std::uint64_t local = definition->local_bytes;
    for (const auto& [index, argument] : scan.state.kernel_of(launch)->arguments) {
      if (index >= definition->parameters.size()) break;
      const source::Space space = definition->parameters[index].space;
      if (space == source::Space::local && argument.value.is<Null>()) local += argument.size;
      if (const Memory* memory = scan.state.memory(argument.value.id());
          memory && space == source::Space::constant)
        check(scan, launch, Limit::constant_buffer, memory->size, "bytes in a constant buffer", *definition);
    }
    check(scan, launch, Limit::local_memory, local, "bytes of local memory", *definition);
  }

  bool has_limits_ = false;
  std::map<Limit, std::uint64_t> limits_;
};

}  // namespace

std::unique_ptr<Rule> device_limit() { return std::make_unique<DeviceLimit>(); }

}  // namespace clrepro::rules
