#include "analysis/explain/opencl/not_finite.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "analysis/explain/opencl/second_opinion.h"
#include "format/quirks.h"
#include "model/state/kernel_arguments.h"
#include "tools/opencl/oclgrind.h"

namespace clrepro::opencl {
namespace {

std::optional<MemoryAccess> write_behind(const Inquiry& inquiry, const Outcome& outcome) {
  const auto position = position_of_call(inquiry.trace, outcome.launch);
  if (!position || !outcome.argument) return std::nullopt;
  const RunOptions how{.place = inquiry.options.place};
  // An image of integers has lost the value, so only the tests have seen it.
  if (!outcome.offset) {
    const AccessReport report =
        inquiry.accesses({.launches = {*outcome.launch}, .only_nan = true}, how).value();
    return report.bad.empty() ? std::nullopt : std::optional<MemoryAccess>(report.bad.front());
  }
  const State state = state_of(inquiry.trace, StoredPointers::ignored, *position + 1);
  KernelSources sources(*inquiry.trace.store);
  const std::vector<KernelArgument> arguments =
      arguments_of(state, *call_at(inquiry.trace, *position), sources);
  const auto argument = std::ranges::find(arguments, *outcome.argument, &KernelArgument::index);
  const Memory* const memory = argument == arguments.end() ? nullptr : state.memory(argument->memory);
  if (!memory) return std::nullopt;
  const std::pair byte(memory->root, memory->offset_in_root + argument->offset + *outcome.offset);
  return inquiry.accesses({.launches = {*outcome.launch}, .ends_at_fault = false, .watched = byte}, how)
      .value()
      .writer;
}

Finding finding_of_value(const Outcome& outcome, const Chain& chain) {
  constexpr std::size_t most_inputs = 4;
  const MemoryAccess& write = chain.guilty.access;
  std::vector<std::string> inputs;
  inputs.reserve(chain.inputs.size());
  for (const ChainStep& input : chain.inputs)
    inputs.push_back(fmt::format("{} = {}", element_text(input.read), input.value));
  // The chain tells a single input itself.
  const bool lists_inputs = inputs.size() > 1 && inputs.size() <= most_inputs;
  Finding finding = finding_at(
      write, FindingKind::not_finite,
      fmt::format("`{}` computes {} = {}{}", write.kernel, element_text(write), outcome.signature.text,
                  lists_inputs ? fmt::format(" from {}", fmt::join(inputs, " and ")) : ""));
  finding.proof = Proof::suspected;
  return finding;
}

void ask_other_devices(const Inquiry& inquiry, const Chain& chain, Evidence& facts) {
  const auto makes_it = [&](const RunFiles& files, const std::string& device) {
    const Run run = inquiry.run(files, {.place = inquiry.options.place.on(device),
                                        .time_limit = second_opinion_limit,
                                        .nan = true,
                                        .launches = {.kernel = facts.kernel}});
    return run.outcome.kind() == OutcomeKind::not_finite &&
           are_independent(run.device.platform_name, facts.platform);
  };
  const auto oclgrind = find_oclgrind();
  const std::optional<Trace> group = oclgrind ? work_group_of(chain.guilty) : std::nullopt;
  if (group && inquiry.begins("running that work-group on Oclgrind") &&
      makes_it(inquiry.files_for(*group), oclgrind->string())) {
    facts.fault->proof = Proof::proven;
    if (!follows_other_launches(inquiry.trace, chain.guilty.access.launch)) return;
    facts.data_check = DataCheck::none;
  }
  for (const std::string& device : independent_devices(inquiry, facts.platform))
    if (inquiry.begins("replaying on another driver") && makes_it(inquiry.files, device)) {
      facts.fault->proof = Proof::proven;
      facts.data_check = DataCheck::complete;
      return;
    }
}

}  // namespace

bool find_first_not_finite(Inquiry& inquiry, Evidence& facts) {
  if (facts.seen.kind() != OutcomeKind::not_finite || !facts.reproduced ||
      !inquiry.begins("looking for the line that writes it"))
    return false;
  const std::optional<MemoryAccess> write = write_behind(inquiry, facts.seen);
  if (!write) return false;
  const Chain chain = follow_value(inquiry, *write);
  facts.fault = finding_of_value(facts.seen, chain);
  facts.kernel = write->kernel;
  facts.chain = chain.steps;
  facts.guilty_launch_alone = chain.guilty.alone;
  if (!inquiry.asked.known) ask_other_devices(inquiry, chain, facts);
  return true;
}

}  // namespace clrepro::opencl
