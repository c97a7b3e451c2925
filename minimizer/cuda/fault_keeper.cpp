#include "minimizer/cuda/fault_keeper.h"

#include <fmt/core.h>

#include "minimizer/cuda/needed_data.h"
#include "model/cuda/ptx_images.h"
#include "model/cuda/uploads.h"
#include "model/finding.h"
#include "replay/cuda/access_check.h"
#include "replay/same_failure.h"
#include "tools/cuda/sanitizer.h"

namespace clrepro::cuda {
namespace {

constexpr Seconds unoptimized_patience{60};

/// An edit can make such a failure by accident, and no check would tell.
bool is_easily_made(const Signature& failure) {
  return failure.kind == OutcomeKind::hang || failure.kind == OutcomeKind::wrong_result ||
         failure.kind == OutcomeKind::unstable || recorded_finding({failure}) == FindingKind::race ||
         recorded_finding({failure}) == FindingKind::uninitialized;
}

/// The allocations that the uploaded data points into.
std::size_t count_stored_pointers(const Trace& trace) {
  std::size_t pointers = 0;
  fold(trace, StoredPointers::ignored, [&](std::size_t, const Call& call, const State& state) {
    if (const HostRange* upload = upload_of(call))
      pointers += state.addresses().scan(upload->contents, trace.store.get()).size();
  });
  return pointers;
}

/// Of the compiler's warnings that mean undefined behaviour.
std::size_t count_doubts(std::string_view log) {
  std::size_t doubts = 0;
  for (const std::string_view words :
       {"before its value is set", "missing return statement", "should return a value"})
    for (std::size_t at = 0; (at = log.find(words, at)) != log.npos; ++at) ++doubts;
  return doubts;
}

}  // namespace

Outcome FaultKeeper::sanitized(const Trace& trace) const {
  RunOptions options = search_runner_.run_options(sanitizer_patience_, false);
  options.sanitizer = Sanitizer::memcheck;
  options.warm = true;
  return search_runner_.replay(Candidate(trace), options).outcome;
}

Run FaultKeeper::stopped(const Candidate& candidate, std::uint64_t attempt) const {
  RunOptions options = search_runner_.run_options(failure_.short_timeout, false);
  options.access_plan = stopping_plan_;
  options.warm = true;
  return search_runner_.replay(candidate, options, attempt);
}

// A fault costs a process and a context, and compute-sanitizer a second or two more.
void FaultKeeper::learn_to_stop_access(const Candidate& faithful) {
  const MinimizeOptions& options = search_runner_.options();
  if (failure_.signature.kernel.empty() || !options.test.empty() || options.replay.check ||
      options.replay.guard)
    return;
  stopping_plan_ = plan_to_stop(access_->addresses(), failure_.signature.kernel);
  if (stopping_plan_.empty()) return;
  const Outcome first = stopped(faithful).outcome;
  if (first.checker_faults == 0) return;
  // A second run shows that the player still works after a stopped access.
  const FaultSite site = access_->as_reported_in(first);
  if (!site.has_address_of(stopped(faithful, 1).outcome)) return;
  stopped_access_ = site;
  if (options.verbose)
    search_runner_.note("from now on, each candidate's wild access is stopped before it faults");
}

Outcome FaultKeeper::checked(const Trace& trace) const {
  return stopped_access_ ? stopped(Candidate(trace)).outcome : sanitized(trace);
}

std::optional<Run> FaultKeeper::foresee(const Candidate& candidate) const {
  if (!stopped_access_) return std::nullopt;
  Run run = stopped(candidate);
  if (!run.obstacle.empty()) return std::nullopt;
  run.fresh = false;
  if (run.outcome.checker_faults == 0) return run;
  run.outcome = candidate.trace.metadata.outcome;
  run.outcome.signature = failure_.signature;
  return run;
}

Outcome FaultKeeper::plain(const Trace& trace) const {
  RunOptions options = search_runner_.run_options(failure_.short_timeout, false);
  options.warm = true;
  return search_runner_.replay(Candidate(trace), options).outcome;
}

Outcome FaultKeeper::with_zeros(const Trace& trace) const {
  Draft draft(trace);
  for_each_call(trace, [&](std::size_t position, const Call& call) {
    if (!upload_of(call)) return;
    // A replay's memory begins as zeros, but --nan judges no launch that reads what nothing has written.
    if (failure_.signature.kind != OutcomeKind::not_finite) return draft.drop(position);
    HostRange zeros = *upload_of(call);
    zeros.contents = draft.store().put(std::string(zeros.contents.data_size(), '\0'));
    draft.edit(position).replace(Role::source_pointer, Host(std::move(zeros)));
  });
  return plain(draft.finish());
}

bool FaultKeeper::passes_unoptimized(const Trace& trace) const {
  RunOptions options = search_runner_.run_options(unoptimized_patience, false);
  options.unoptimized = options.warm = true;
  return search_runner_.replay(Candidate(trace), options).outcome.kind() == OutcomeKind::ok;
}

std::string FaultKeeper::why_source_stays(const Trace& trace) const {
  Trace rebuilt = trace;
  const auto built = builder_.rebuild(rebuilt, {}, ModuleBuilder::Kernels::keep_parameters);
  if (!built.error.empty()) return built.error;
  const bool is_alike = same_failure({failure_.signature}, plain(rebuilt), Strictness::exact) &&
                        (!access_ || checked_site().has_address_of(checked(rebuilt)));
  return is_alike ? "" : "compiled here, it does not fail in the same way";
}

void FaultKeeper::learn_original(const Candidate& faithful) {
  const Signature& signature = failure_.signature;
  is_fault_ = is_sticky(signature.code) && signature.text.empty();
  const auto began = std::chrono::steady_clock::now();
  if (const Outcome seen = is_fault_ && find_sanitizer() ? sanitized(faithful.trace) : Outcome();
      seen.checker_faults != 0) {
    access_.emplace(seen, state_of(faithful.trace));
    sanitizer_patience_ = Seconds(1) + 2 * (std::chrono::steady_clock::now() - began);
    learn_to_stop_access(faithful);
  }
  if (recorded_finding({signature}) == FindingKind::invalid_access ||
      recorded_finding({signature}) == FindingKind::freed_tensor)
    quiet_access_ = plain(faithful.trace);
  if (blames_data()) {
    const Outcome zeroed = with_zeros(faithful.trace);
    needs_data_ = zeroed.kind() == OutcomeKind::ok;
    asserts_on_zeros_ =
        signature.code == failed_assert && same_failure({signature}, zeroed, Strictness::exact);
  }
  bool has_ptx = false;
  for_each_call(faithful.trace, [&](std::size_t, const Call& call) {
    has_ptx |= ptx_of_module(faithful.trace, call).has_value();
  });
  needs_optimizer_ = is_sticky(signature.code) && has_ptx && passes_unoptimized(faithful.trace);
  stored_pointers_ = count_stored_pointers(faithful.trace);
  had_source_ = !origin_programs(faithful.trace).empty();
  if (had_source_) source_stays_ = why_source_stays(faithful.trace);
}

bool FaultKeeper::blames_data() const {
  return is_sticky(failure_.signature.code) || failure_.signature.kind == OutcomeKind::not_finite;
}

bool FaultKeeper::may_change_code() const {
  return !is_easily_made(failure_.signature) && !quiet_access_ && (!blames_data() || needs_data_ || access_);
}

bool FaultKeeper::is_ambiguous() const {
  return is_fault_ || failure_.signature.kind == OutcomeKind::not_finite;
}

// What no check could accept is not worth a run.
bool FaultKeeper::admits_edit(const Trace& candidate, const Trace& base, const Pass& pass) const {
  if (pass.is(Pass::faithful)) return true;
  if (pass.is(Pass::compiles)) return may_change_code();
  if (is_easily_made(failure_.signature)) return false;
  if (asserts_on_zeros_ &&
      (pass.is(Pass::only_zeroes) || count(candidate).data_bytes < count(base).data_bytes))
    return false;
  return !is_ambiguous() || access_ || (needs_data_ && count_stored_pointers(candidate) >= stored_pointers_);
}

bool FaultKeeper::complete(Trace& candidate, const Trace& base, const Pass& pass) const {
  if (!pass.is(Pass::compiles) || origin_programs(candidate).empty()) return true;
  if (!source_stays_.empty() || !admits_edit(candidate, base, pass)) return false;
  const auto built = builder_.rebuild(candidate, base, ModuleBuilder::Kernels::may_change);
  if (!built.error.empty()) return false;
  if (pass.is(Pass::faithful) || count_doubts(built.log) == 0) return true;
  Trace before = base;
  return count_doubts(built.log) <=
         count_doubts(builder_.rebuild(before, {}, ModuleBuilder::Kernels::may_change).log);
}

// Other code has its faulting instruction somewhere else, so only the address can be held.
bool FaultKeeper::keeps_fault(const Trace& candidate, const Pass& pass) const {
  if (pass.is(Pass::compiles))
    return (!needs_data_ || passes_with_zeros(candidate)) &&
           (!access_ || checked_site().has_address_of(checked(candidate)));
  const bool keeps_pointers = count_stored_pointers(candidate) >= stored_pointers_;
  // Zeros alone do no harm, so what is left of the data does. That spares a slow run for each step.
  if (pass.is(Pass::only_zeroes) && needs_data_ && keeps_pointers) return true;
  if (!access_) return passes_with_zeros(candidate);
  const Outcome seen = checked(candidate);
  return checked_site().has_access_of(seen) ||
         (checked_site().has_address_of(seen) && checked(current_->trace).signature == seen.signature);
}

bool FaultKeeper::runs_clean(const Candidate& candidate, const Pass& pass) const {
  // A candidate that fails without the optimizer too has lost the miscompiled code, and is simply invalid.
  if (needs_optimizer_ && !passes_unoptimized(candidate.trace)) return false;
  if (pass.is(Pass::faithful)) {
    const bool has_new_source =
        !had_source_ && origin_programs(current_->trace).size() < origin_programs(candidate.trace).size();
    return !has_new_source || keeps_fault(candidate.trace, pass);
  }
  if (quiet_access_) {
    const Outcome seen = plain(candidate.trace);
    return seen.argument == quiet_access_->argument && seen.kernel_line == quiet_access_->kernel_line;
  }
  // An assert says itself what it is, but other code could break it for another reason.
  return !(is_ambiguous() || pass.is(Pass::compiles)) || keeps_fault(candidate.trace, pass);
}

std::string FaultKeeper::why_user_source_is_unused(const Trace& result) const {
  const std::string text = read_user_source(search_runner_.options().source);
  const std::vector<std::size_t> modules = modules_defined_by(result, text);
  if (had_source_) return "the trace has the kernel's source already";
  if (modules.empty()) return "it does not define the kernel";
  Draft draft(result);
  for (const std::size_t position : modules)
    attach_user_source(draft.edit(position), text, "", draft.store());
  const std::string reason = why_source_stays(draft.finish());
  return reason.empty() ? "compiled here, it does not fail for the same data" : reason;
}

std::vector<std::string> FaultKeeper::describe(const Trace& result) const {
  std::vector<std::string> checks;
  if (is_fault_ && !access_) {
    checks.emplace_back(
        "The faulting instruction and address were not compared, for lack of a report from "
        "compute-sanitizer.");
  } else if (is_fault_) {
    const Outcome seen = sanitized(result);
    const char* const address = access_->is_exactly_at(seen)
                                    ? "at the same address"
                                    : "at an address nearby, since several threads fault";
    checks.push_back(
        !access_->has_address_of(seen)
            ? "compute-sanitizer finds another faulting access or address than in the original."
        : access_->has_access_of(seen)
            ? fmt::format("compute-sanitizer finds the original's faulting instruction, {}.", address)
            : fmt::format("In the smaller code, compute-sanitizer finds the original's sort of access, {}.",
                          address));
  }
  if (needs_optimizer_)
    checks.emplace_back("Like the original, the small case passes with the optimizer for PTX turned off.");
  if (needs_data_ && passes_with_zeros(result)) {
    const std::string data = describe_needed_data(result);
    checks.push_back(
        data.empty() ? "The failure needs the small case's data: with zeros there, the kernel passes."
                     : fmt::format("The failure needs the value {}. With 0 there, the kernel passes.", data));
  }
  if (asserts_on_zeros_) checks.emplace_back("The launch's data stays, since the assert fails on zeros too.");
  if (is_ambiguous() && !access_ && !needs_data_)
    checks.emplace_back(
        "The launch's data and grid stay, since no check could tell its failure from one that an edit "
        "makes.");
  const bool has_source = !origin_programs(result).empty();
  if (had_source_ && !source_stays_.empty())
    checks.push_back(fmt::format("The source was not shrunk: {}.", source_stays_));
  else if (has_source && !may_change_code())
    checks.emplace_back(
        "The kernel's statements stay, since no check could tell its failure from one that an edit makes.");
  if (!search_runner_.options().source.empty() && (had_source_ || !has_source))
    checks.push_back(
        fmt::format("The file of --source was not used: {}.", why_user_source_is_unused(result)));
  return checks;
}

}  // namespace clrepro::cuda
