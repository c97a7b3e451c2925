#include "minimizer/standard.h"

#include <fmt/format.h>

#include <algorithm>

#include "analysis/clang.h"
#include "minimizer/shrinking.h"
#include "model/dependencies.h"

namespace clrepro {
namespace {

constexpr Seconds first_simulation{4};
constexpr std::string_view undefined_mark = "!";

std::size_t count_launches(const Trace& trace) {
  std::size_t launches = 0;
  for_each_call(trace, [&](std::size_t, const Call& call) { launches += runs_kernel(call) ? 1 : 0; });
  return launches;
}

/// The same trace with a few work-items in each launch.
Trace sample_of(const Trace& trace) {
  Draft draft(trace);
  for_each_call(trace, [&](std::size_t position, const Call& call) {
    const std::size_t dimensions = call.arg("global_work_size").items().size();
    for (std::size_t i = 0; i < dimensions; ++i)
      lower_global_size(draft.edit(position), i, dimensions == 1 ? 4 : 2);
  });
  return draft.finish();
}

std::string program_print(const SourceProgram& program) {
  Message parts = {program.source, program.options};
  for (const auto& [name, text] : program.includes.headers) parts.insert(parts.end(), {name, text});
  return fingerprint(frame(parts));
}

}  // namespace

Standard::Standard(const Target& target, Trials& trials)
    : target_(target),
      trials_(trials),
      clang_(find_clang()),
      oclgrind_(find_oclgrind()),
      delicate_(target.signature.kind == OutcomeKind::hang ||
                target.signature.kind == OutcomeKind::wrong_result),
      has_reference_(!trials.options().replay.reference.empty()) {}

std::map<std::string, unsigned> Standard::diagnostics(const SourceProgram& program) const {
  std::map<std::string, unsigned> counts;
  const Message kinds = trials_.recall("clang " + program_print(program), [&] {
    Message found;
    for (const Diagnostic& diagnostic : diagnose(*clang_, program))
      if (found.size() < 1000)
        found.push_back(std::string(diagnostic.undefined ? undefined_mark : "") + diagnostic.kind);
    return found;
  });
  for (const std::string& kind : kinds) ++counts[kind];
  return counts;
}

bool Standard::compiles_as_well(const Trace& candidate, const Trace& base, const Pass& pass) const {
  const std::vector<SourceProgram> before = source_programs(base);
  for (const SourceProgram& program : source_programs(candidate)) {
    const auto old = std::ranges::find(before, program.id, &SourceProgram::id);
    if (!program.built || old == before.end() || program_print(*old) == program_print(program)) continue;
    auto allowed = diagnostics(*old);
    if (allowed.contains("error")) continue;
    // Expanding a macro can uncover a warning that was there all along.
    for (const auto& [kind, number] : diagnostics(program))
      if (number > allowed[kind] && (kind == "error" || !pass.is(Pass::faithful))) return false;
  }
  return true;
}

bool Standard::admits(const Trace& candidate, const Trace& base, const Pass& pass) const {
  if (const std::size_t launches = pass.is(Pass::faithful) ? 0 : count_launches(candidate); launches > 0) {
    if (depth_ == Depth::unset && (launches > 1 || !oclgrind_)) return false;
    if (depth_ == Depth::sample && pass.is(Pass::cuts_memory)) return false;
    if (depth_ == Depth::none && target_.signature.kind == OutcomeKind::hang && !has_reference_) return false;
  }
  if (const auto flaws = find_flaws(candidate); !flaws.empty()) {
    const auto allowed = find_flaws(base);
    if (std::ranges::any_of(flaws, [&](const auto& flaw) { return !allowed.contains(flaw.first); }))
      return false;
  }
  return !clang_ || !pass.is(Pass::compiles) || compiles_as_well(candidate, base, pass);
}

Standard::Simulated Standard::simulated(const Candidate& candidate, Depth depth, Seconds limit) const {
  const std::optional<Candidate> sample =
      depth == Depth::sample ? std::optional(Candidate(sample_of(candidate.trace))) : std::nullopt;
  const Candidate& subject = sample ? *sample : candidate;
  const Message answer = trials_.recall(fmt::format("oclgrind {} {}", subject.print, limit.count()), [&] {
    const ScratchFolder folder;
    Trace trace = subject.trace;
    trace.metadata.outcome = {};
    save_trace(trace, folder.path() / "candidate.cltrace", Writer::Chunks::only_in_memory);
    const auto start = Trials::Clock::now();
    // An optimizer would remove an endless loop that does nothing, or a read of an unset variable.
    const Simulation run = simulate(*oclgrind_,
                                    {.trace = folder.path() / "candidate.cltrace",
                                     .data = {trials_.options().input},
                                     .timeout = limit,
                                     .cancelled = [&] { return trials_.stopped(); }},
                                    !delicate_);
    trials_.count_simulation();
    if (trials_.stopped()) throw Stopped();
    const auto elapsed = std::chrono::duration_cast<std::chrono::milliseconds>(Trials::Clock::now() - start);
    Message fields = {std::to_string(static_cast<int>(run.end)), run.reason, std::to_string(elapsed.count())};
    for (const KernelFault& fault : run.faults) fields.push_back(fault.kind);
    return fields;
  });
  Fields fields(answer);
  const auto end = static_cast<Simulation::End>(fields.number());
  Simulated run{
      end == Simulation::End::finished, fields.text(), std::chrono::milliseconds(fields.number()), {}};
  while (!fields.done()) run.faults.insert(fields.text());
  return run;
}

void Standard::take(const Simulated& run, Depth depth) {
  depth_ = depth;
  limit_ = std::max(Seconds(3), 3 * run.seconds);
}

void Standard::set(const Candidate& faithful) {
  depth_ = Depth::none;
  unchecked_ = "it is not installed";
  if (count_launches(faithful.trace) == 0) return;
  if (!oclgrind_) return;
  for (const Depth depth : {Depth::whole, Depth::sample}) {
    const Simulated run =
        simulated(faithful, depth, depth == Depth::whole ? first_simulation : 3 * first_simulation);
    faults_.insert(run.faults.begin(), run.faults.end());
    unchecked_ = run.reason;
    if (run.finished) return take(run, depth);
  }
}

void Standard::deepen(const Candidate& current, Seconds limit) {
  if (depth_ == Depth::whole || !oclgrind_ || count_launches(current.trace) == 0) return;
  const Simulated run = simulated(current, Depth::whole, limit);
  if (!run.finished) return;
  for (const std::string& kind : run.faults)
    if (!faults_.contains(kind)) late_faults_.insert(kind);
  take(run, Depth::whole);
}

bool Standard::runs_clean(const Candidate& candidate) const {
  if (count_launches(candidate.trace) == 0) return true;
  if (depth_ == Depth::none) return true;
  const Simulated run = simulated(candidate, depth_, limit_);
  // A race also shows as an uninitialised read, and a kernel with only that would have another bug.
  const bool needs_race = target_.signature.kind == OutcomeKind::wrong_result && faults_.contains("race");
  return run.finished && (!needs_race || run.faults.contains("race")) &&
         std::ranges::all_of(run.faults, [&](const std::string& kind) {
           return faults_.contains(kind) || late_faults_.contains(kind);
         });
}

std::string Standard::describe_clang(const Trace& result) const {
  if (!clang_) return "Not checked for undefined behaviour at compile time: clang is not installed.";
  Kinds warnings;
  for (const SourceProgram& program : source_programs(result)) {
    if (!program.built) continue;
    for (const auto& [kind, number] : diagnostics(program)) {
      if (kind == "error") return "Not checked by clang, which does not accept the source.";
      if (kind.starts_with(undefined_mark)) warnings.insert("-W" + kind.substr(undefined_mark.size()));
    }
  }
  if (warnings.empty()) return "clang gives no warning of undefined behaviour.";
  return fmt::format("clang warns of undefined behaviour ({}), which the original has too.",
                     fmt::join(warnings, ", "));
}

std::string Standard::describe_oclgrind() const {
  if (depth_ == Depth::unset) return "Not checked by Oclgrind: the search ended before it came to that.";
  if (depth_ == Depth::none) return fmt::format("Not checked by Oclgrind: {}.", unchecked_);
  const char* scope =
      depth_ == Depth::sample ? " in four work-items of each launch; whole launches are too slow for it" : "";
  if (!late_faults_.empty())
    return fmt::format(
        "Oclgrind reports faults ({}). It could not run the original in full, which may not have them.",
        fmt::join(late_faults_, ", "));
  if (faults_.empty())
    return fmt::format("Oclgrind finds no invalid access, race or uninitialized value{}.", scope);
  return fmt::format("Oclgrind reports faults in the original ({}), and no other kind in the result{}.",
                     fmt::join(faults_, ", "), scope);
}

std::vector<std::string> Standard::describe(const Trace& result) const {
  std::vector<std::string> checks = {
      find_flaws(result).empty()
          ? "Every object is alive when it is used, every transfer is in bounds and every awaited user event "
            "is set."
          : "The calls break a rule of the API, as the original's do; `clrepro explain` names it."};
  if (count(result).source_bytes > 0) checks.push_back(describe_clang(result));
  if (count_launches(result) == 0) return checks;
  checks.push_back(describe_oclgrind());
  if (target_.signature.kind != OutcomeKind::hang || depth_ == Depth::unset) return checks;
  if (has_reference_) checks.push_back(fmt::format("It finishes on {}.", trials_.options().replay.reference));
  if (depth_ == Depth::whole) checks.emplace_back("It finishes on Oclgrind.");
  if (depth_ == Depth::none && !has_reference_)
    checks.emplace_back(
        "The kernels and their input are the original's, since no device is known on which it finishes; name "
        "one with "
        "--reference to shrink them.");
  return checks;
}

}  // namespace clrepro
