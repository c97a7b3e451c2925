#include "workflow/triage/triage.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <tuple>

#include "base/memory_limit.h"
#include "base/signals.h"
#include "format/reader.h"
#include "format/text.h"
#include "model/gaps.h"
#include "model/state/guilty_kernels.h"
#include "replay/backend.h"
#include "replay/check.h"
#include "replay/runner.h"
#include "replay/same_failure.h"

namespace clrepro {
namespace {

namespace fs = std::filesystem;

std::string test_at(const Suite& suite, std::optional<std::uint64_t> call) {
  std::string name;
  for (const TestStart& test : suite.tests)
    if (call && test.call <= *call) name = test.name;
  return name;
}

class Grouper {
 public:
  explicit Grouper(const TriageOptions& options) : options_(options) {}

  void add_trace(const fs::path& trace) try {
    const Reader reader = Reader::unchecked(trace);
    const Metadata& metadata = reader.metadata();
    const std::size_t remarks = sightings_ + result_.undecided.size();
    add_failures(trace, metadata);
    if (const auto killed = failure_of_killed(trace, metadata.outcome))
      add_sighting({trace, *killed, Sighting::Source::check}, metadata,
                   test_at(metadata.suite, killed->call));
    else if (metadata.outcome.kind() == OutcomeKind::cut_off)
      leave_undecided(trace, !reader.damage().empty() ? "is cut or damaged, so its verdict is lost"
                             : reader.complete()      ? "has no verdict: " + summarize(metadata.outcome)
                                                      : "was not recorded to its end, so it has no verdict");
    if (metadata.suite.overflowed) leave_undecided(trace, "had more tests or errors than a trace lists");
    if (sightings_ + result_.undecided.size() == remarks) result_.healthy.push_back(trace);
    ++result_.traces;
  } catch (const std::exception& exception) {
    const std::string cause = message_for(exception);
    result_.unreadable.push_back({trace, cause.find(trace.string()) != cause.npos
                                             ? cause
                                             : fmt::format("{}: {}", trace.string(), cause)});
  }

  Triage finish() {
    for (auto& [id, group] : groups_) {
      std::ranges::stable_sort(group.sightings, {}, [](const Sighting& seen) {
        return std::tuple(!seen.outcome.call, seen.lacks_source, seen.outcome.call);
      });
      result_.failures.push_back(std::move(group));
    }
    std::ranges::stable_sort(result_.failures, std::greater(), [](const FailureGroup& group) {
      return std::pair(group.is_new(), group.sightings.size());
    });
    return std::move(result_);
  }

 private:
  void leave_undecided(const fs::path& trace, std::string_view reason) {
    result_.undecided.push_back({trace, fmt::format("{} {}", trace.string(), reason)});
  }

  void add_sighting(Sighting seen, const Metadata& metadata, const std::string& test) {
    // CTest's name for a process that runs one test is that test's, perhaps with a prefix.
    const std::string& outer = metadata.suite.process_test;
    const FailureName name = name_failure(seen.outcome, seen.trace, test.empty() ? outer : test);
    FailureGroup& group =
        groups_.try_emplace(name.id, FailureGroup{name, look_up(name, options_.known)}).first->second;
    if (!outer.empty()) group.tests.insert(outer);
    if (!test.empty() && !outer.ends_with(test)) group.tests.insert(test);
    seen.lacks_source = has_binary_gap(metadata);
    group.sightings.push_back(std::move(seen));
    ++sightings_;
  }

  void add_failures(const fs::path& trace, const Metadata& metadata) {
    const Outcome ending = with_guilty_kernel(trace, metadata.outcome);
    for (const auto& [outcome, test] : metadata.suite.caught)
      if (outcome.call != ending.call || outcome.kind() != ending.kind())
        add_sighting({trace, outcome, Sighting::Source::caught}, metadata, test);
    if (const auto found = check(trace, ending))
      add_sighting({trace, *found, Sighting::Source::check}, metadata, test_at(metadata.suite, found->call));
    else if (ending.failed())
      add_sighting({trace, ending}, metadata, test_at(metadata.suite, ending.call));
  }

  /// A test runner kills a process that hangs. A suite may also kill a helper that has done its work, so
  /// outside the driver that counts only if the command failed.
  std::optional<Outcome> failure_of_killed(const fs::path& trace, Outcome ending) const {
    const int signal = ending.signature.signal;
    if (ending.kind() != OutcomeKind::cut_off || signal == 0 || signal == signals::interrupt || !ending.call)
      return std::nullopt;
    const bool is_in_call = ending.call_state == CallState::open;
    if (!is_in_call && guilty_kernels(trace, ending).names.empty())
      return options_.command_failed ? std::optional(ending) : std::nullopt;
    ending.signature = {.kind = OutcomeKind::hang, .function = is_in_call ? ending.function : ""};
    ending.site = is_in_call ? Site::in_call : Site::unknown;
    ending.detail =
        fmt::format("it was killed from outside ({}) while it waited for the driver", signal_name(signal));
    return ending;
  }

  /// Behind a sticky status, only a replay tells which kernel died.
  Outcome with_guilty_kernel(const fs::path& trace, Outcome ending) const {
    if (!options_.run || !ending.signature.status().is_sticky || !ending.signature.kernel.empty() ||
        !player_backend(ending.signature.api).is_built())
      return ending;
    const Outcome seen =
        Runner().run({.trace = trace}, {.place = options_.replay.place}, options_.cancelled).outcome;
    if (same_failure(ending, seen, Strictness::smaller_trace)) {
      ending.signature = seen.signature;
      ending.launch = seen.launch;
    }
    return ending;
  }

  std::optional<Outcome> check(const fs::path& trace, const Outcome& ending) {
    const RunOptions& replay = options_.replay;
    if (replay.check &&
        (ending.kind() == OutcomeKind::out_of_bounds || (ending.kind() == OutcomeKind::ok && !options_.run)))
      return check_recording(load_trace(trace));
    if (ending.kind() != OutcomeKind::ok || (!replay.check && !replay.nan)) return std::nullopt;
    const Run run = Runner().run({.trace = trace}, replay, options_.cancelled);
    const OutcomeKind kind = run.outcome.kind();
    if (kind == OutcomeKind::invalid || kind == OutcomeKind::unstable || kind == OutcomeKind::not_finite ||
        kind == OutcomeKind::out_of_bounds)
      return run.outcome;
    if (kind != OutcomeKind::ok)
      leave_undecided(
          trace, "could not be checked: " + (run.obstacle.empty() ? summarize(run.outcome) : run.obstacle));
    else if (!run.is_complete())
      leave_undecided(trace, "was not checked in full: " + run.unchecked.front());
    return std::nullopt;
  }

  const TriageOptions& options_;
  std::map<std::string, FailureGroup> groups_;
  std::size_t sightings_ = 0;
  Triage result_;
};

}  // namespace

std::size_t Triage::new_failures() const { return std::ranges::count_if(failures, &FailureGroup::is_new); }

Triage triage(const std::vector<fs::path>& traces, const TriageOptions& options) {
  Grouper grouper(options);
  for (const fs::path& trace : traces) grouper.add_trace(trace);
  return grouper.finish();
}

}  // namespace clrepro
