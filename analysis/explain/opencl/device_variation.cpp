#include "analysis/explain/opencl/device_variation.h"

#include <fmt/core.h>

#include "base/text.h"
#include "model/editing/draft.h"
#include "model/editing/from_source.h"
#include "model/memory/byte_ranges.h"
#include "model/programs/kernel_sources.h"
#include "model/programs/options.h"
#include "model/programs/source_programs.h"
#include "source/variation.h"

namespace clrepro {
namespace {

std::string variation_in_build(const Origin& steps, bool has_floats) {
  for (const BuildStep& step : steps) {
    if (const std::string option = loose_math_option(step.options); has_floats && !option.empty())
      return option;
    std::string macro = source::device_macro_in(step.source);
    for (const auto& [name, text] : step.includes.headers)
      if (macro.empty()) macro = source::device_macro_in(text);
    if (!macro.empty()) return fmt::format("the compiler's macro `{}`", macro);
  }
  return "";
}

/// Why the compiler may take it that a write through one of them does not show through the other; or empty.
std::string_view promise_of_no_alias(const source::Parameter& first, const source::Parameter& second) {
  if (!first.pointer || !second.pointer) return "one is an image";
  if (first.restricted || second.restricted) return "one is `restrict`";
  if (first.space != second.space) return "one is `constant`";
  return source::may_alias(first.element, second.element) ? "" : "they have different types";
}

/// Arguments of the launch that share memory which it may write, against what their declarations promise.
std::string aliased_arguments(const State& state, const Call& launch,
                              const KernelSources::Definition& definition) {
  std::vector<MemoryUse> uses = state.uses(launch);
  std::erase_if(uses, [&](const MemoryUse& use) {
    return use.way != MemoryUse::Way::argument || use.argument >= definition.parameters.size() ||
           !state.memory(use.object);
  });
  for (const MemoryUse& written : uses) {
    const source::Parameter& parameter = definition.parameters[written.argument];
    const source::Accesses& accesses = definition.accesses[written.argument];
    if (parameter.constant || !(accesses.writes || accesses.escapes)) continue;
    for (const MemoryUse& other : uses) {
      const Memory& first = *state.memory(written.object);
      const Memory& second = *state.memory(other.object);
      if (other.argument == written.argument || first.storage != second.storage ||
          !ByteRange{first.start, first.start + first.size}.overlaps(
              {second.start, second.start + second.size}))
        continue;
      if (const auto promise = promise_of_no_alias(parameter, definition.parameters[other.argument]);
          !promise.empty())
        return fmt::format("the same memory as arguments {} and {}, though {}", written.argument,
                           other.argument, promise);
    }
  }
  return "";
}

enum class DataFrom : std::uint8_t { any_command, launch, checkpoint };

/// By data that goes back to `origin`.
bool is_steered(const Trace& trace, std::size_t position, DataFrom origin,
                std::optional<std::uint32_t> known = std::nullopt) {
  KernelSources sources(*trace.store);
  std::set<ObjectId> computed;
  bool steered = false;
  fold(trace, StoredPointers::followed, [&](std::size_t at, const Call& call, const State& state) {
    if (at > position) return;
    const Kernel* kernel = state.kernel_of(call);
    const auto* definition =
        kernel && call.meaning() == Meaning::launch ? sources.find(state, *kernel) : nullptr;
    const std::vector<MemoryUse> uses = state.uses(call);
    const auto is_computed = [&](const MemoryUse& use) {
      return computed.contains(state.storage(use.object));
    };
    const auto is_read = [&](const MemoryUse& use) { return use.reads && is_computed(use); };
    const auto parameter_of = [&](const MemoryUse& use) {
      const bool is_known =
          definition && use.way == MemoryUse::Way::argument && use.argument < definition->parameters.size();
      return is_known ? &definition->parameters[use.argument] : nullptr;
    };
    if (at == position) {
      std::set<std::string, std::less<>> names;
      for (const MemoryUse& use : uses) {
        if (!is_computed(use) || (use.way == MemoryUse::Way::argument && use.argument == known)) continue;
        steered |= !parameter_of(use);
        if (parameter_of(use)) names.insert(parameter_of(use)->name);
      }
      steered |= !names.empty() && is_steered_by(*definition->tree, *definition->kernel, names);
      return;
    }
    const bool is_launch = call.row().trait == Trait::launch;
    const bool computes =
        origin == DataFrom::any_command ||
        (origin == DataFrom::launch ? is_launch : trace.metadata.is_restore(call.index)) ||
        ((is_launch || call.meaning() == Meaning::copy) && std::ranges::any_of(uses, is_read));
    for (const MemoryUse& use : uses) {
      if (!use.writes || (parameter_of(use) && parameter_of(use)->constant)) continue;
      const ObjectId storage = state.storage(use.object);
      const Memory* const memory = state.memory(storage);
      const bool overwrites = !is_launch && memory && use.extent.packed_size() >= memory->size;
      if (computes)
        computed.insert(storage);
      else if (overwrites && origin == DataFrom::checkpoint)
        computed.erase(storage);
    }
  });
  return steered;
}

}  // namespace

DeviceVariation device_variation_of(const Trace& trace, LastBits last_bits) {
  DeviceVariation found;
  KernelSources sources(*trace.store);
  std::set<std::pair<const KernelSources::Definition*, bool>> seen;
  fold(trace, StoredPointers::ignored, [&](std::size_t, const Call& call, const State& state) {
    const Kernel* kernel = call.meaning() == Meaning::launch ? state.kernel_of(call) : nullptr;
    if (!kernel || !found.reason.empty()) return;
    const auto* definition = sources.find(state, *kernel);
    const bool any_group = call.find(Role::local_size).is<Null>() && !call.find(Role::global_size).is<Null>();
    const std::string aliased = definition ? aliased_arguments(state, call, *definition) : "";
    if (!seen.emplace(definition, any_group).second && aliased.empty()) return;
    if (!definition) {
      found.reason = fmt::format("without the source of `{}`, its results may be ones that differ by device",
                                 kernel->name);
      return;
    }
    const source::Variation variation = variation_in(*definition->tree, *definition->kernel);
    const bool rounds = last_bits == LastBits::counted && variation.may_contract;
    found.may_contract |= rounds;
    std::string construct = aliased.empty() ? variation.open : aliased;
    if (construct.empty() && last_bits == LastBits::counted) construct = variation.inexact;
    if (construct.empty() && variation.asks_group && any_group)
      construct = "work-groups of a size that the driver picks";
    if (construct.empty())
      construct = variation_in_build(steps_of(state, kernel->program, *trace.store), rounds);
    if (!construct.empty())
      found.reason = fmt::format("`{}` uses {}, so the specification allows its results to differ by device",
                                 kernel->name, construct);
  });
  return found;
}

Trace without_contraction(const Trace& recorded) {
  const Trace trace = built_from_source(recorded);
  Draft draft(trace);
  for (const SourceProgram& program : source_programs(trace)) {
    // A byte order mark is one only at the very start.
    const std::string text = without_byte_order_mark(program.source);
    set_source(draft.edit(program.created), "#pragma OPENCL FP_CONTRACT OFF\n" + text, draft.store());
  }
  return draft.finish();
}

Steering steering_of(const Trace& trace, std::size_t launch, std::optional<std::uint32_t> known) {
  if (!is_steered(trace, launch, DataFrom::any_command, known)) return Steering::by_host;
  return is_steered(trace, launch, DataFrom::launch, known) ? Steering::by_results : Steering::by_transfers;
}

bool is_steered_by_checkpoint(const Trace& trace, std::size_t launch) {
  return !trace.metadata.restores.empty() && is_steered(trace, launch, DataFrom::checkpoint);
}

}  // namespace clrepro
