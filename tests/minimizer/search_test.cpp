// The search, the oracle and the validity checks, against a script in place of a driver.
#include "minimizer/search.h"

#include <fmt/core.h>
#include <gmock/gmock.h>

#include <csignal>
#include <unordered_set>

#include "format/failure.h"
#include "format/opencl/opencl.h"
#include "minimizer/opencl/kernel_checker.h"
#include "tests/support/pipeline.h"

namespace clrepro::test {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;
using Script = std::function<Outcome(const Trace&, const RunOptions&)>;

const Outcome passed{.signature = {.kind = OutcomeKind::ok}};
const Pass plain_pass{.name = "plain"};

/// A crash in the trace's first call of `function`, if it has one.
Outcome crash_in(const Trace& trace, FunctionId function) {
  const std::string name(describe(function).name);
  std::uint64_t number = 0;
  for (const auto& step : trace.steps) {
    const auto* call = std::get_if<Call>(step.get());
    if (call && call->function == function)
      return {.signature = {.kind = OutcomeKind::crash, .signal = SIGSEGV, .function = name},
              .call = number,
              .function = name,
              .site = Site::in_call};
    number += call ? 1 : 0;
  }
  return passed;
}

Outcome crash_in_map(const Trace& trace, const RunOptions& /*options*/) {
  return crash_in(trace, FunctionId::clEnqueueMapBuffer);
}

class ScriptedWorker : public Worker {
 public:
  explicit ScriptedWorker(Script script) : script_(std::move(script)) {}
  Run run(const Candidate& candidate, const RunOptions& options, const Cancelled& /*cancelled*/) override {
    return {.outcome = script_(candidate.trace, options), .fresh = !options.warm};
  }

 private:
  Script script_;
};

class Scripted : public ::testing::Test {
 protected:
  /// Finds the input's baseline under `script`, as a new minimization with the same journal would.
  void start(KernelChecker::Tools tools = {}) {
    const auto counted_script = [this](const Trace& trace, const RunOptions& how) {
      const std::lock_guard lock(mutex);
      ++runs;
      return script(trace, how);
    };
    // Nothing is known of the recorded failure but its kind, and the script gives the rest.
    input.trace.metadata.outcome = {.signature = {.kind = recorded_kind}};
    runner.emplace(options, input.trace.metadata, input.fingerprint, SearchRunner::Clock::now(),
                   [=] { return std::make_unique<ScriptedWorker>(counted_script); });
    const Baseline baseline = find_baseline(input, *runner);
    input.trace.metadata.outcome = baseline.outcome;
    input.trace.metadata.reduction.history = {{0, "original"}};
    checker.emplace(baseline, *runner, std::move(tools));
    oracle.emplace(baseline, *runner, *checker);
    runs = 0;
  }

  /// The last trace that the search confirmed.
  Trace shrink() {
    Trace best;
    Search(input, *oracle, *checker, *runner,
           {.confirmed = [&](const auto& candidate, Rate) { best = candidate->trace; },
            .strayed = [&](const Trace& other) { strays.push_back(other.metadata.outcome); }})
        .shrink();
    return best;
  }

  /// A trace that the journal has not seen, and that ends as the input does.
  Candidate another() {
    Trace trace = pipeline(pipeline_source + std::string(++others, '\n'));
    trace.metadata.outcome = input.trace.metadata.outcome;
    return Candidate(std::move(trace));
  }

  Judgement::Kind judge_another(const Outcome& outcome) {
    checker->learn_original(input);
    script = [outcome](const Trace&, const RunOptions&) { return outcome; };
    return oracle->judge(another(), plain_pass).kind;
  }

  ScratchFolder folder;
  MinimizeOptions options{.output = folder.path() / "small.cltrace", .jobs = 1};
  Candidate input{pipeline(pipeline_source)};
  Script script = crash_in_map;
  OutcomeKind recorded_kind = OutcomeKind::crash;
  std::mutex mutex;
  unsigned runs = 0;  ///< since the baseline was found
  unsigned others = 0;
  std::vector<Outcome> strays;
  std::optional<SearchRunner> runner;
  std::optional<KernelChecker> checker;
  std::optional<Oracle> oracle;
};

using ScriptedOracle = Scripted;
using ScriptedSearch = Scripted;

TEST_F(ScriptedOracle, AcceptsOnlyTheSameFailureWithOneRunEach) {
  start();
  Outcome outcome = oracle->baseline().outcome;
  EXPECT_EQ(judge_another(outcome), Judgement::Kind::fails);
  EXPECT_EQ(judge_another(passed), Judgement::Kind::passes);
  outcome.signature.signal = SIGBUS;
  EXPECT_EQ(judge_another(outcome), Judgement::Kind::passes);
  EXPECT_EQ(runs, 3);
}

TEST_F(ScriptedOracle, TakesNoRefusalOfAnotherCallForTheFailure) {
  recorded_kind = OutcomeKind::api_error;
  const auto refusal = [](std::uint64_t call) {
    return failure_of(FunctionId::clSetKernelArg, call, CL_INVALID_ARG_SIZE, "");
  };
  script = [&](const Trace&, const RunOptions&) { return refusal(20); };
  start();
  EXPECT_EQ(judge_another(refusal(20)), Judgement::Kind::fails);
  EXPECT_EQ(judge_another(refusal(21)), Judgement::Kind::passes);
}

TEST_F(ScriptedOracle, RunsAsOftenAsTheRateCallsForAndMoreInTheLastSweep) {
  options.replay.threads = true;  // or the first runs would alternate between one thread and several
  script = [&](const Trace& trace, const RunOptions& how) {
    return runs % 4 == 0 ? crash_in_map(trace, how) : passed;
  };
  start();
  EXPECT_EQ(oracle->baseline().rate, (Rate{24, 6}));
  EXPECT_EQ(judge_another(passed), Judgement::Kind::passes);
  EXPECT_EQ(std::exchange(runs, 0), 4);
  ASSERT_TRUE(oracle->become_thorough());
  judge_another(passed);
  EXPECT_EQ(runs, 14);  // the fewest that miss a failure of this rate in 1 search of 50
}

TEST_F(ScriptedOracle, ConfirmsNoCandidateThatHasBecomeMuchRarer) {
  unsigned period = 2;
  script = [&](const Trace& trace, const RunOptions& how) {
    return runs % period == 0 ? crash_in_map(trace, how) : passed;
  };
  start();
  Candidate candidate = another();
  EXPECT_EQ(oracle->confirm(candidate), (Rate{6, 3}));
  period = 15;
  EXPECT_EQ(oracle->confirm(candidate), std::nullopt);
}

TEST_F(ScriptedSearch, KeepsOnlyWhatTheFailureNeedsWithAnyNumberOfJobs) {
  for (const unsigned jobs : {1, 3}) {
    options.jobs = jobs;
    options.output = folder.path() / std::to_string(jobs);
    start();
    const Trace best = shrink();
    EXPECT_THAT(functions_of(best),
                ::testing::StartsWith("CreateContext CreateCommandQueue CreateBuffer EnqueueMapBuffer "));
    EXPECT_LE(count(best).calls, 5);
  }
}

TEST_F(ScriptedSearch, SpareWorkersAskNothingTwice) {
  std::set<std::string> asked;
  script = [&](const Trace& trace, const RunOptions& how) {
    EXPECT_TRUE(!how.warm ||
                asked.insert(fmt::format("{} {}", fingerprint(trace), how.place.timeout.count())).second);
    return crash_in(trace, FunctionId::clEnqueueNDRangeKernel);
  };
  options.jobs = 8;
  start();
  EXPECT_EQ(count(shrink()).launches, 1U);
}

TEST_F(ScriptedSearch, ReportsAnEasierFailureAndDoesNotFollowIt) {
  script = [](const Trace& trace, const RunOptions& how) {
    const Outcome outcome = crash_in_map(trace, how);
    const bool has_image = crash_in(trace, FunctionId::clCreateImage2D).failed();
    return has_image ? outcome : crash_in(trace, FunctionId::clCreateContext);
  };
  start();
  EXPECT_THAT(functions_of(shrink()), HasSubstr("CreateImage2D EnqueueMapBuffer"));
  ASSERT_FALSE(strays.empty());
  EXPECT_EQ(strays.front().function, "clCreateContext");
}

TEST_F(ScriptedSearch, GoesBackFromWhatFailsOnlyInAWarmPlayer) {
  script = [](const Trace& trace, const RunOptions& how) {
    return how.warm || crash_in(trace, FunctionId::clCreateImage2D).failed() ? crash_in_map(trace, how)
                                                                             : passed;
  };
  start();
  const std::string functions = functions_of(shrink());
  EXPECT_THAT(functions, HasSubstr("CreateImage2D"));
  EXPECT_THAT(functions, Not(HasSubstr("Kernel")));
  EXPECT_TRUE(oracle->wary());
}

TEST_F(ScriptedSearch, DistrustsAWarmPlayerAfterItsFirstFalseHit) {
  unsigned warm_hits = 0;
  script = [&](const Trace& trace, const RunOptions& how) {
    const Outcome outcome = crash_in_map(trace, how);
    warm_hits += how.warm && outcome.failed() ? 1 : 0;
    return how.warm || fingerprint(trace) == input.fingerprint ? outcome : passed;
  };
  start();
  shrink();
  EXPECT_EQ(warm_hits, 1U);
}

TEST_F(ScriptedSearch, RefusesAnEditThatMakesARareFailureCommonOnEveryDriver) {
  options.replay.threads = true;
  script = [&](const Trace& trace, const RunOptions& how) {
    const bool is_valid = crash_in(trace, FunctionId::clCreateImage2D).failed();
    return !is_valid || (how.place.device.empty() && runs % 4 == 0) ? crash_in_map(trace, how) : passed;
  };
  start({.other_device = [] { return "other"; }});
  EXPECT_THAT(functions_of(shrink()), HasSubstr("CreateImage2D"));
}

TEST_F(ScriptedSearch, ComesToTheSameTraceFromItsJournalWithoutARun) {
  start();
  const std::string first = fingerprint(shrink());
  ASSERT_GT(runs, 0);
  start();
  EXPECT_EQ(fingerprint(shrink()), first);
  EXPECT_EQ(runs, 0);
}

std::unordered_set<ChunkId> chunks_of(const Trace& trace) {
  std::unordered_set<ChunkId> chunks;
  for (const auto& step : trace.steps)
    for_each_value(*step, [&](const Value& value) {
      if (const auto* blob = value.get<Blob>()) chunks.insert(blob->chunks.begin(), blob->chunks.end());
    });
  return chunks;
}

TEST_F(ScriptedSearch, LetsGoOfTheDataOfRejectedCandidates) {
  const std::unordered_set<ChunkId> original = chunks_of(input.trace);
  std::unordered_set<ChunkId> rejected;
  script = [&](const Trace& trace, const RunOptions& how) {
    std::unordered_set<ChunkId> chunks = chunks_of(trace);
    const bool has_data = std::erase_if(chunks, [&](const ChunkId& id) { return original.contains(id); }) > 0;
    rejected.insert(chunks.begin(), chunks.end());
    return has_data && chunks.empty() ? crash_in_map(trace, how) : passed;
  };
  start();
  const Trace best = shrink();
  ASSERT_FALSE(rejected.empty());
  for (const ChunkId& id : rejected) EXPECT_FALSE(best.store->has(id) || input.trace.store->has(id));
  for (const ChunkId& id : chunks_of(best)) EXPECT_TRUE(best.store->has(id));
}

class ScriptedOclgrind : public Scripted {
 protected:
  /// Every replay ends with this kind of failure, and Oclgrind reports `original` of the input.
  void start_with(OutcomeKind kind, const std::string& original) {
    report = original;
    script = [this, kind](const Trace&, const RunOptions& how) {
      if (how.place.device != "oclgrind.so") return Outcome{.signature = {.kind = kind}};
      write_file(how.place.environment.at("OCLGRIND_LOG"), report);
      return passed;
    };
    start({.oclgrind = "oclgrind.so"});
    checker->learn_original(input);
  }

  Judgement::Kind judge_with(const std::string& faults) {
    report = faults;
    return oracle->judge(another(), plain_pass).kind;
  }

  const std::string race = "Read-write data race at local memory address 0x1000000000000\n";
  const std::string unset = "Uninitialized value written to global memory address 0x1000000000000\n";
  const std::string overrun = "Invalid write of size 4 at global memory address 0x1000000000400\n";
  std::string report;
};

TEST_F(ScriptedOclgrind, AWrongResultKeepsTheRaceThatTheOriginalHas) {
  start_with(OutcomeKind::wrong_result, race + unset);
  EXPECT_EQ(judge_with(race + unset), Judgement::Kind::fails);
  EXPECT_EQ(judge_with(race), Judgement::Kind::fails);
  EXPECT_EQ(judge_with(unset), Judgement::Kind::unclean);
  EXPECT_EQ(judge_with(""), Judgement::Kind::unclean);
}

TEST_F(ScriptedOclgrind, AWrongResultWithoutARaceGainsNone) {
  start_with(OutcomeKind::wrong_result, "");
  EXPECT_EQ(judge_with(""), Judgement::Kind::fails);
  EXPECT_EQ(judge_with(race), Judgement::Kind::unclean);
}

TEST_F(ScriptedOclgrind, ACrashMayLoseARaceButGainsNoOtherFault) {
  start_with(OutcomeKind::crash, race);
  EXPECT_EQ(judge_with(""), Judgement::Kind::fails);
  EXPECT_EQ(judge_with(race + overrun), Judgement::Kind::unclean);
  EXPECT_EQ(runner->simulations(), 3);
}

}  // namespace
}  // namespace clrepro::test
