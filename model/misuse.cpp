#include "model/misuse.h"

#include <fmt/core.h>

#include <algorithm>

#include "format/opencl/opencl.h"
#include "format/text.h"
#include "model/api.h"
#include "model/dependencies.h"
#include "model/ordering.h"
#include "model/validity.h"

namespace clrepro {
namespace {

std::string call_text(const Call& call) {
  return fmt::format("{} (call {})", call.row().name, with_commas(call.index));
}

Finding misuse(std::string kind, const Call& call, std::string_view what, bool decides) {
  return {.kind = std::move(kind),
          .text = fmt::format("{} {}", call_text(call), what),
          .against = decides ? Verdict::application : Verdict::unknown,
          .call = call.index};
}

/// Without the calls that did no harm whatever their arguments: queries, and calls that the driver refused.
Trace without_harmless_calls(Trace trace) {
  std::erase_if(trace.steps, [&](const auto& step) {
    const auto* call = std::get_if<Call>(step.get());
    return call && !call->open && call->index != trace.metadata.outcome.call &&
           (call->failed() || (call->row().trait == Trait::query && made_by(*step).empty()));
  });
  return trace;
}

/// The thread that was to set an event may itself be stuck in the driver.
bool only_waits_are_stuck(const Trace& trace) {
  bool only_waits = true;
  for_each_call(trace, [&](std::size_t, const Call& call) { only_waits &= call.status || call.blocks(); });
  return only_waits;
}

void add_flaws(const Trace& whole, std::vector<Finding>& findings) {
  const Trace trace = without_harmless_calls(whole);
  const Outcome& outcome = trace.metadata.outcome;
  const State state = state_of(trace);
  for (auto [flaw, position] : find_flaws(trace)) {
    while (position > 0 && !call_at(trace, position)) --position;
    if (!call_at(trace, position)) continue;
    const Call& call = *call_at(trace, position);
    const bool at_failure = outcome.failed() && call.index == outcome.call;
    // What a command or a release damages may show at any later moment.
    const bool lasts = outcome.failed() && outcome.kind() != OutcomeKind::build_error &&
                       (call.row().is_command() || object_of(call, Access::releases) != ObjectId{});
    switch (flaw) {
      case Flaw::unset_event:
        if (outcome.kind() != OutcomeKind::hang || !only_waits_are_stuck(trace)) continue;
        findings.push_back({.kind = "unset-event",
                            .text = "the host waits for a user event that nobody sets",
                            .against = Verdict::application,
                            .call = outcome.call});
        continue;
      case Flaw::released_object:
        findings.push_back(
            misuse("released-object", call, "uses an object after its last release", at_failure || lasts));
        break;
      case Flaw::unset_argument:
        findings.push_back(misuse("unset-argument", call, "launches a kernel with an argument not set",
                                  at_failure || lasts));
        break;
      case Flaw::unbuilt_program:
        findings.push_back(misuse("unbuilt-program", call, "uses a program that was not built", at_failure));
        break;
      case Flaw::outside_buffer:
        findings.push_back(
            misuse("outside-buffer", call, "reaches past the end of a buffer", at_failure || lasts));
        break;
      case Flaw::still_mapped:
        findings.push_back(
            misuse("still-mapped", call, "gives a kernel memory that the host has mapped", false));
        break;
      default:  // an unknown object is a gap in the recording
        continue;
    }
    findings.back().kernel = call.row().has(Role::kernel) ? state.kernel_name(call) : "";
  }
}

void add_invalid_arguments(const Call& call, std::vector<Finding>& findings) {
  const Function& row = call.row();
  for (std::size_t i = 0; i < row.arity; ++i) {
    const Param& param = row.params[i];
    bool invalid = false;
    for_each_value(call.args[i], [&](const Value& part) { invalid |= part.is<Invalid>(); });
    const bool required = row.is_command() && (param.kind == Kind::handle || param.kind == Kind::host);
    if (invalid)
      findings.push_back(misuse(
          "invalid-argument", call,
          param.type == ObjectType::none
              ? fmt::format("is given a `{}` that points to less memory than the call needs", param.name)
              : fmt::format("is given a `{}` that is no OpenCL object", param.name),
          true));
    else if (required && call.args[i].is<Null>())
      findings.push_back(
          misuse("invalid-argument", call, fmt::format("is given NULL for {}", param.name), true));
  }
}

/// Only OpenCL C 2.0 and later allow a last work-group that is smaller than the others.
void add_uneven_groups(const Trace& trace, const Call& launch, std::vector<Finding>& findings) {
  bool may_be_uneven = false;
  for_each_call(trace, [&](std::size_t, const Call& call) {
    const std::string_view options = call.find(Role::options).text();
    may_be_uneven |=
        (call.row().made == ObjectType::program && call.row().trait != Trait::build &&
         call.meaning() != Meaning::load_source) ||
        (options.find("-cl-std=") != options.npos && options.find("-cl-std=CL1") == options.npos);
  });
  const auto global = launch.find(Role::global_size).items();
  const auto local = launch.find(Role::local_size).items();
  for (std::size_t i = 0; i < std::min(global.size(), local.size()) && !may_be_uneven; ++i)
    if (local[i].number() != 0 && global[i].number() % local[i].number() != 0)
      return findings.push_back(misuse(
          "invalid-argument", launch,
          fmt::format("has a local size of {} in dimension {}, which does not divide the global size of {}",
                      local[i].number(), i, global[i].number()),
          true));
}

bool reaches(const Call& call, std::uint64_t address) {
  // The C library copies in wide, aligned blocks, but never touches a page that holds none of the bytes.
  constexpr std::uint64_t block = 64;
  return std::ranges::any_of(call.args, [&](const Value& arg) {
    const auto* host = arg.get<Host>();
    return host && (*host)->extent.span() > 0 && address + block > (*host)->address + (*host)->extent.start &&
           address < (*host)->address + (*host)->extent.span();
  });
}

/// A driver that faults inside memory which the application lent it has found that memory gone.
void add_lost_memory(const Trace& trace, std::uint64_t address, std::vector<Finding>& findings) {
  const State state = state_of(trace);
  Ordering ordering;
  std::map<Completion::Ticket, const Call*> pending;
  const Call* lender = nullptr;
  for_each_call(trace, [&](std::size_t position, const Call& call) {
    // Mappings and shared memory are the driver's own.
    const bool lends =
        !call.failed() && reaches(call, address) && std::ranges::none_of(call.args, [&](const Value& arg) {
          return arg.is<Host>() && state.object(arg.id());
        });
    const Completion::Ticket ticket = position;
    const bool transfers = lends && call.row().is_command();
    if (transfers) pending[ticket] = &call;
    if (lends && !transfers && (!call.status || api_of(call).shape_of(call).lent)) lender = &call;
    const auto point = ordering.enter(call, {&ticket, transfers ? 1U : 0U});
    if (call.status)
      for (const Completion::Ticket done : Completion::reach(point)) pending.erase(done);
  });
  const Call* culprit = pending.empty() ? lender : pending.begin()->second;
  if (!culprit) return;
  findings.push_back(
      {.kind = "freed-host-memory",
       .text = fmt::format(
           "the fault address {:#x} lies in host memory that {} {}: it was freed too early, or is too small",
           address, call_text(*culprit), culprit == lender ? "lent to the driver" : "had not finished with"),
       .against = Verdict::application,
       .call = culprit->index});
}

}  // namespace

std::vector<Finding> find_misuse(const Trace& trace) {
  const Outcome& outcome = trace.metadata.outcome;
  std::vector<Finding> findings;
  if (outcome.fault_address && outcome.site != Site::application)
    add_lost_memory(trace, *outcome.fault_address, findings);
  for_each_call(trace, [&](std::size_t, const Call& call) {
    if (!outcome.failed() || call.index != outcome.call || outcome.site == Site::application) return;
    add_invalid_arguments(call, findings);
    if (call.status == CL_INVALID_WORK_GROUP_SIZE) add_uneven_groups(trace, call, findings);
  });
  add_flaws(trace, findings);
  return findings;
}

std::vector<Finding> earlier_errors(const Metadata& metadata) {
  std::vector<Finding> findings;
  for (const FailedCall& error : metadata.errors)
    if (metadata.outcome.failed() && error.call < metadata.outcome.call)
      findings.push_back(
          {.kind = "earlier-error",
           .text = fmt::format("{} (call {}) returned {}, and the application went on",
                               printable(error.function), with_commas(error.call), status_name(error.status)),
           .call = error.call});
  return findings;
}

}  // namespace clrepro
