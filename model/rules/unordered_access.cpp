// Two commands that touch the same bytes, one of them writing, need a queue, an event or a wait between them.
#include <fmt/core.h>

#include "model/rules/rule.h"

namespace clrepro::rules {
namespace {

/// Of each memory's unfinished commands, the latest so many are kept.
constexpr std::size_t most_touches = 32;

struct Touch {
  const Call* call = nullptr;
  HappensBefore::Place place;
  MemoryUse use;
  std::uint64_t base = 0;  ///< of the object, in its root
  const Kernel* kernel = nullptr;
};

/// What a command may do to memory, and what it is sure to do.
struct Effects {
  bool may_touch = true;
  bool may_write = false;
  bool touches = false;
  bool writes = false;
  ByteRange bounds;
  ByteRange certain;  ///< touched, if `touches`
};

Effects effects_of(Scan& scan, const Touch& touch) {
  const Extent& extent = touch.use.extent;
  const ByteRange bounds{touch.base + extent.start, touch.base + extent.span()};
  if (touch.use.way == MemoryUse::Way::parameter) {
    const bool whole = bounds.size() == extent.packed_size();
    return {true,   touch.use.writes,
            true,   touch.use.writes,
            bounds, whole ? bounds : ByteRange{bounds.begin, bounds.begin + extent.width}};
  }
  const bool is_argument = touch.kernel && touch.use.way == MemoryUse::Way::argument;
  const auto* definition = is_argument ? scan.contents.sources().find(scan.state, *touch.kernel) : nullptr;
  if (!definition || !definition->guess.empty() || touch.use.argument >= definition->parameters.size())
    return {.may_write = touch.use.writes, .bounds = bounds};
  const source::Parameter& parameter = definition->parameters[touch.use.argument];
  const source::Accesses& accesses = definition->accesses[touch.use.argument];
  Effects effects{
      .may_touch = accesses.reads || accesses.writes || accesses.escapes,
      .may_write = touch.use.writes && !parameter.constant && (accesses.writes || accesses.escapes),
      .touches = accesses.reads || accesses.writes,
      .writes = accesses.writes,
      .bounds = bounds};
  if (accesses.by_global_id && parameter.size != 0 && !touch.call->find(Role::global_size).items().empty()) {
    const std::uint64_t first =
        touch.base + triple_of(touch.call->find(Role::global_offset))[0] * parameter.size;
    effects.bounds = {first, first + triple_of(touch.call->find(Role::global_size))[0] * parameter.size};
    effects.certain = {first, first + parameter.size};  // a bounds check may keep the later work-items out
  }
  return effects;
}

/// Whether `inner` is sure to touch a byte that `outer` does.
bool meets(const Effects& inner, const Effects& outer) {
  return inner.certain.overlaps(outer.certain) ||
         (outer.certain.begin <= inner.bounds.begin && inner.bounds.end <= outer.certain.end);
}

Proof conflict_of(const Effects& first, const Effects& second) {
  if (!first.may_touch || !second.may_touch || (!first.may_write && !second.may_write) ||
      !first.bounds.overlaps(second.bounds))
    return Proof::none;
  const bool is_sure = first.touches && second.touches && (first.writes || second.writes) &&
                       (meets(first, second) || meets(second, first));
  return is_sure ? Proof::proven : Proof::suspected;
}

class UnorderedAccess : public Rule {
 public:
  void see(Scan& scan, const Call& call) override {
    if (!scan.place) return;
    for (const MemoryUse& use : scan.uses) {
      // Kernels and the host may share fine-grained memory at any time.
      const Memory* memory = scan.state.memory(use.object);
      if (!memory || memory->host_visible || (!use.reads && !use.writes)) continue;
      const Touch touch{&call, *scan.place, use, memory->offset_in_root, scan.state.kernel_of(call)};
      std::vector<Touch>& earlier = touches_[memory->root];
      std::erase_if(earlier, [&](const Touch& old) { return scan.order.had_ended(old.place); });
      for (auto old = earlier.rbegin(); old != earlier.rend(); ++old)
        if (!scan.order.precedes_last(old->place)) compare(scan, *old, touch);
      if (earlier.size() == most_touches) earlier.erase(earlier.begin());
      earlier.push_back(touch);
    }
  }

 private:
  static void compare(Scan& scan, const Touch& earlier, const Touch& later) {
    const Effects first = effects_of(scan, earlier);
    const Effects second = effects_of(scan, later);
    const Proof proof = conflict_of(first, second);
    if (proof == Proof::none) return;
    const auto verb = [&](const Effects& effects) {
      return proof == Proof::proven ? (effects.writes ? "writes" : "reads")
                                    : (effects.may_write ? "may write" : "may read");
    };
    const bool one_queue = earlier.call->find(Role::queue) == later.call->find(Role::queue);
    scan.report(*later.call,
                {.kind = FindingKind::unordered_access,
                 .text = fmt::format("{} memory that {} {}, and no event or wait orders the two {}",
                                     verb(second), call_text(*earlier.call), verb(first),
                                     one_queue ? "in their out-of-order queue" : "across their queues"),
                 .proof = proof,
                 .earlier_call = earlier.call->index},
                Harm::results);
  }

  std::unordered_map<ObjectId, std::vector<Touch>> touches_;  ///< by root
};

}  // namespace

std::unique_ptr<Rule> unordered_access() { return std::make_unique<UnorderedAccess>(); }

}  // namespace clrepro::rules
