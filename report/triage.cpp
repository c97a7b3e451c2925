#include "report/triage.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <tuple>

#include "format/cuda/rows.h"
#include "format/reader.h"
#include "model/gaps.h"
#include "replay/check.h"
#include "replay/launch.h"
#include "replay/runner.h"
#include "report/failure_id.h"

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
    if (metadata.outcome.kind() == OutcomeKind::cut_off)
      leave_undecided(trace, !reader.damage().empty() ? "is cut or damaged, so its verdict is lost"
                             : reader.complete()      ? "has no verdict: " + summarize(metadata.outcome)
                                                      : "was not recorded to its end, so it has no verdict");
    if (metadata.suite.overflowed) leave_undecided(trace, "had more tests or errors than a trace lists");
    if (sightings_ + result_.undecided.size() == remarks) result_.healthy.push_back(trace);
    ++result_.traces;
  } catch (const std::exception& exception) {
    const std::string cause = exception.what();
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
      return std::pair(!group.known, group.sightings.size());
    });
    return std::move(result_);
  }

 private:
  void leave_undecided(const fs::path& trace, std::string_view reason) {
    result_.undecided.push_back({trace, fmt::format("{} {}", trace.string(), reason)});
  }

  void add_sighting(Sighting seen, const Metadata& metadata, const std::string& test) {
    const std::string signature = stable_signature(seen.outcome, seen.trace);
    const std::string id = failure_id(signature);
    FailureGroup& group =
        groups_.try_emplace(id, FailureGroup{id, signature, options_.known.contains(id)}).first->second;
    // CTest's name for a process that runs one test is that test's, perhaps with a prefix.
    const std::string& outer = metadata.suite.process_test;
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

  /// Only a replay tells which of a CUDA program's kernels died.
  Outcome with_guilty_kernel(const fs::path& trace, Outcome ending) const {
    if (!options_.run || ending.kind() != OutcomeKind::api_error || !cuda::is_sticky(ending.signature.code) ||
        !ending.signature.kernel.empty() || !has_cuda_support())
      return ending;
    const Outcome seen =
        Runner()
            .run({.trace = trace}, {.device = options_.replay.device, .sandbox = options_.replay.sandbox},
                 options_.cancelled)
            .outcome;
    if (seen.signature.code == ending.signature.code) ending.signature = seen.signature;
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
    if (kind == OutcomeKind::invalid || kind == OutcomeKind::not_finite || kind == OutcomeKind::out_of_bounds)
      return run.outcome;
    if (kind != OutcomeKind::ok)
      leave_undecided(
          trace, "could not be checked: " + (run.obstacle.empty() ? summarize(run.outcome) : run.obstacle));
    return std::nullopt;
  }

  const TriageOptions& options_;
  std::map<std::string, FailureGroup> groups_;
  std::size_t sightings_ = 0;
  Triage result_;
};

}  // namespace

std::size_t Triage::new_failures() const { return std::ranges::count(failures, false, &FailureGroup::known); }

Triage triage(const std::vector<fs::path>& traces, const TriageOptions& options) {
  Grouper grouper(options);
  for (const fs::path& trace : traces) grouper.add_trace(trace);
  return grouper.finish();
}

}  // namespace clrepro
