// How evidence is weighed, and what a recording alone shows, without a driver.
#include <gmock/gmock.h>

#include <csignal>

#include "analysis/explain/evidence.h"
#include "analysis/explain/judge.h"
#include "format/failure.h"
#include "format/opencl/opencl.h"
#include "model/rules/rules.h"
#include "tests/support/calls.h"
#include "tools/opencl/oclgrind.h"

namespace clrepro::test {
namespace {

class Blaming : public ::testing::Test {
 protected:
  Blaming() {
    facts.outcome = {.signature = {.kind = OutcomeKind::crash, .signal = SIGSEGV, .kernel = "blur"},
                     .site = Site::driver_thread};
    facts.reproduced = facts.needs_one_launch = true;
    facts.kernel = "blur";
    facts.platform = "this";
    facts.simulation = {"Oclgrind", SimulatedKernels::End::finished};
  }
  void other_driver(const std::string& platform, const Outcome& outcome) {
    facts.others.push_back({platform, {.outcome = outcome, .device = {.platform_name = platform}}});
  }
  Verdict verdict() const { return judge(facts).verdict; }

  Evidence facts;
  const Outcome passed{.signature = {.kind = OutcomeKind::ok}};
};

TEST_F(Blaming, BlamesTheDriverOnlyForAKernelThatWasCheckedAndAFailureThatWasSeenAgain) {
  other_driver("other", passed);
  EXPECT_EQ(verdict(), Verdict::driver);
  facts.reproduced = false;
  EXPECT_EQ(verdict(), Verdict::unknown);
  facts.reproduced = true;
  facts.simulation->end = SimulatedKernels::End::too_slow;
  EXPECT_EQ(verdict(), Verdict::unknown);
}

TEST_F(Blaming, TakesAGpusErrorAndACpusSignalInOneKernelForTheSameFault) {
  const Outcome signal = facts.outcome;
  facts.outcome = failure_of(FunctionId::clFinish, 9, CL_OUT_OF_RESOURCES, "");
  facts.simulation.reset();
  other_driver("second GPU", facts.outcome);
  EXPECT_EQ(verdict(), Verdict::unknown);
  other_driver("CPU", signal);
  EXPECT_EQ(verdict(), Verdict::application);
  other_driver("third GPU", passed);
  EXPECT_EQ(verdict(), Verdict::unknown);
}

TEST_F(Blaming, BlamesNeitherSideAcrossAGapOrOnDataThatTheSuspectComputed) {
  other_driver("other", passed);
  facts.gap = {"it was not recorded", 3};
  EXPECT_EQ(verdict(), Verdict::unknown);
  EXPECT_THAT(judge(facts).reason, ::testing::StartsWith("the recording has a gap"));
  facts.gap.reset();
  facts.simulation->findings =
      findings_of({{FindingKind::invalid_access, "Invalid write of size 4", "blur", 3}}, {});
  facts.suspect_data = SuspectData::computed;
  EXPECT_EQ(verdict(), Verdict::unknown);
}

TEST_F(Blaming, SparesTheDriverWhileARuleMayBeBroken) {
  other_driver("other", passed);
  facts.misuse = {{.kind = FindingKind::unordered_access, .text = "may write", .proof = Proof::suspected}};
  EXPECT_EQ(verdict(), Verdict::unknown);
}

TEST_F(Blaming, DrawsNothingFromAReplayThatWasNotMade) {
  facts.replayed = facts.reproduced = false;
  EXPECT_THAT(judge(facts).reason, ::testing::HasSubstr("none was made"));
}

TEST_F(Blaming, BlamesTheApplicationForAnOverrunThatAnotherDriverSurvives) {
  other_driver("other", passed);
  facts.simulation->findings =
      findings_of({{.kind = FindingKind::invalid_access,
                    .text = "Invalid write of size 4 at global memory address 0x1fffffffffff8",
                    .kernel = "blur",
                    .line = 3,
                    .offset = -8}},
                  {});
  EXPECT_EQ(verdict(), Verdict::application);
  EXPECT_EQ(judge(facts).reason,
            "Oclgrind finds in `blur`: Invalid write of size 4 at 8 bytes before a buffer (line 3)");
}

TEST_F(Blaming, DoesNotBlameAnOverrunForACrashThatNeedsNoKernel) {
  facts.needs_no_kernel = true;
  facts.guard_hit = Finding{.kind = FindingKind::out_of_bounds, .kernel = "blur"};
  EXPECT_EQ(verdict(), Verdict::driver);
}

TEST_F(Blaming, DoubtsARaceBehindACrashButNotBehindAWrongResult) {
  facts.simulation->findings = findings_of({{FindingKind::race, "Write-write data race", "blur", 3}}, {});
  EXPECT_EQ(verdict(), Verdict::unknown);
  facts.outcome.signature = {.kind = OutcomeKind::wrong_result};
  EXPECT_EQ(verdict(), Verdict::application);
}

TEST_F(Blaming, NeedsASecondWitnessAndExactArithmeticForAWrongResult) {
  facts.outcome.signature = {.kind = OutcomeKind::wrong_result};
  EXPECT_EQ(verdict(), Verdict::unknown);
  facts.reference_confirmed = true;
  EXPECT_EQ(verdict(), Verdict::driver);
  facts.variation = "`blur` calls native_sin";
  EXPECT_EQ(verdict(), Verdict::unknown);
}

TEST_F(Blaming, CountsNoOtherBuildOfTheSameDriverAsAWitness) {
  other_driver("this", facts.outcome);
  EXPECT_EQ(verdict(), Verdict::driver);
  other_driver("other", facts.outcome);
  EXPECT_EQ(verdict(), Verdict::unknown);
}

TEST_F(Blaming, CountsNoCrashOfAnotherDriversCompilerAsAWitness) {
  other_driver(
      "other",
      {.signature = {.kind = OutcomeKind::crash}, .function = "clBuildProgram", .site = Site::in_call});
  EXPECT_EQ(verdict(), Verdict::driver);
}

TEST_F(Blaming, SparesTheDriverForACrashInACallThatAnotherRefuses) {
  facts.outcome = {
      .signature = {.kind = OutcomeKind::crash}, .function = "clEnqueueCopyBuffer", .site = Site::in_call};
  facts.needs_no_kernel = true;
  EXPECT_EQ(verdict(), Verdict::driver);
  other_driver("other", failure_of(FunctionId::clEnqueueCopyBuffer, 9, CL_INVALID_MEM_OBJECT, ""));
  EXPECT_EQ(verdict(), Verdict::unknown);
}

TEST_F(Blaming, TellsAnInvalidCallFromALimitOfTheDevice) {
  facts.outcome = failure_of(FunctionId::clEnqueueNDRangeKernel, 9, CL_INVALID_WORK_GROUP_SIZE, "");
  EXPECT_EQ(verdict(), Verdict::unknown);
  other_driver("other", facts.outcome);
  EXPECT_EQ(verdict(), Verdict::application);
  other_driver("roomy", passed);
  EXPECT_EQ(verdict(), Verdict::unknown);
}

TEST_F(Blaming, TellsACompilersBugFromAMissingFeature) {
  facts.source_findings.emplace();
  other_driver("other", passed);
  facts.outcome = failure_of(FunctionId::clBuildProgram, 4, CL_BUILD_PROGRAM_FAILURE, "error: cannot select");
  EXPECT_EQ(verdict(), Verdict::driver);
  facts.outcome.signature.text = "use of type 'double' requires cl_khr_fp64 support";
  EXPECT_EQ(verdict(), Verdict::unknown);
}

TEST_F(Blaming, BlamesACudaKernelOnlyForAFaultThatACheckerSawOnTheHostsData) {
  facts = {.outcome = {.signature = {.kind = OutcomeKind::api_error, .code = 700, .api = ApiName::cuda}},
           .reproduced = true};
  EXPECT_EQ(verdict(), Verdict::unknown);
  facts.fault = {.kind = FindingKind::invalid_access, .text = "`k` dies", .proof = Proof::suspected};
  EXPECT_EQ(verdict(), Verdict::unknown);
  facts.fault->proof = Proof::proven;
  EXPECT_EQ(verdict(), Verdict::application);
  facts.gap = {"it was not recorded", 3};
  EXPECT_THAT(judge(facts).reason, ::testing::StartsWith("`k` dies, but the recording has a gap"));
  facts.gap.reset();
  facts.suspect_data = SuspectData::computed;
  EXPECT_EQ(verdict(), Verdict::unknown);
}

TEST_F(Blaming, BlamesTheOptimizerOnlyWithoutAnyDoubt) {
  facts = {.outcome = {.signature = {.kind = OutcomeKind::crash, .api = ApiName::cuda}}, .reproduced = true};
  facts.passes_unoptimized = {.doubt = OptimizerDoubt::unsteady};
  EXPECT_EQ(verdict(), Verdict::unknown);
  facts.passes_unoptimized = {.doubt = OptimizerDoubt::none};
  EXPECT_EQ(verdict(), Verdict::driver);
  facts.gap = {"it was not recorded", 3};
  EXPECT_EQ(verdict(), Verdict::unknown);
}

class Misuse : public ::testing::Test {
 protected:
  Misuse() {
    add(make_call(FunctionId::clCreateCommandQueue, {}, queue.id));
    add(make_call(FunctionId::clCreateBuffer, {{"size", Number{4096}}}, buffer.id));
  }
  void add(Call call) {
    call.index = count(trace).calls;
    trace.append(std::move(call));
  }
  Call read() const {
    return make_call(FunctionId::clEnqueueReadBuffer,
                     {{"command_queue", queue},
                      {"buffer", buffer},
                      {"size", Number{4096}},
                      {"ptr", Host({ObjectId{9}, 0, 0x7000, Extent::linear(4096)})}});
  }
  Call finish() const { return make_call(FunctionId::clFinish, {{"command_queue", queue}}); }

  /// The kinds of what speaks against the application, when the process ends in clFinish.
  std::vector<std::string> charges(OutcomeKind kind, std::optional<std::uint64_t> address = {}) const {
    Trace ended = trace;
    Call last = finish();
    last.index = count(trace).calls;
    last.status.reset();
    ended.append(last);
    ended.metadata.outcome = {.signature = {.kind = kind},
                              .call = last.index,
                              .site = Site::driver_thread,
                              .fault_address = address};
    std::vector<std::string> kinds;
    for (const Finding& finding : apply_rules(ended))
      if (finding.against == Verdict::application) kinds.push_back(name_of(finding.kind));
    return kinds;
  }

  const Handle queue{ObjectId{1}};
  const Handle buffer{ObjectId{2}};
  Trace trace;
};

TEST_F(Misuse, IsAFaultInsideATransferOnlyWhileThatIsPending) {
  add(read());
  EXPECT_THAT(charges(OutcomeKind::crash, 0x7800), ::testing::ElementsAre("freed-host-memory"));
  EXPECT_THAT(charges(OutcomeKind::crash, 0x8000), ::testing::IsEmpty());
  add(finish());
  EXPECT_THAT(charges(OutcomeKind::crash, 0x7800), ::testing::IsEmpty());
}

TEST_F(Misuse, IsALocalSizeThatDoesNotDivideTheGlobalOneUnlessOpenCLC2AllowsIt) {
  Call launch = make_call(FunctionId::clEnqueueNDRangeKernel, {{"command_queue", queue},
                                                               {"kernel", Handle{ObjectId{7}}},
                                                               {"global_work_size", List{Number{64}}},
                                                               {"local_work_size", List{Number{7}}}});
  launch.status = CL_INVALID_WORK_GROUP_SIZE;
  trace.metadata.outcome = failure_of(launch.function, count(trace).calls, *launch.status, "");
  add(launch);
  EXPECT_THAT(apply_rules(trace).at(0).text, ::testing::HasSubstr("7 in dimension 0, which does not divide"));
  add(make_call(FunctionId::clBuildProgram, {{"options", Bytes("-cl-std=CL2.0")}}));
  EXPECT_EQ(std::ranges::count(apply_rules(trace), FindingKind::invalid_argument, &Finding::kind), 0);
}

TEST_F(Misuse, IsAReleasedObjectOnlyWhereTheDriverTookIt) {
  add(make_call(FunctionId::clReleaseMemObject, {{"memobj", buffer}}));
  Call refused = read();
  refused.status = CL_INVALID_MEM_OBJECT;
  add(refused);
  EXPECT_THAT(charges(OutcomeKind::crash), ::testing::IsEmpty());
  add(read());
  EXPECT_THAT(charges(OutcomeKind::crash), ::testing::ElementsAre("released-object"));
}

TEST_F(Misuse, IsAHangOnAnEventThatNobodySets) {
  const Handle gate{ObjectId{3}};
  add(make_call(FunctionId::clCreateUserEvent, {}, gate.id));
  Call gated = read();
  gated.replace(Role::wait_list, List{gate});
  add(gated);
  EXPECT_THAT(charges(OutcomeKind::hang), ::testing::ElementsAre("unset-event"));
  add(make_call(FunctionId::clSetUserEventStatus, {{"event", gate}}));
  EXPECT_THAT(charges(OutcomeKind::hang), ::testing::IsEmpty());
}

}  // namespace
}  // namespace clrepro::test
