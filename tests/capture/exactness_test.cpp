// A recording is exact, or says where it is not; and it hides no failure.
#include <csignal>

#include "round_trip.h"

namespace clrepro::test {
namespace {

using testing::ContainsRegex;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

struct Hazards : RoundTrip {
  static std::vector<std::string> scenario(const std::string& name) { return {app("hazards"), name}; }
  void use_fault(const char* name) {
    use(Driver::faulty);
    environment["FAULT"] = name;
  }
  std::string dump() const { return clrepro({"dump", "app.cltrace"}).out; }
  std::vector<std::string> gaps() const {
    std::vector<std::string> texts;
    std::ranges::transform(recorded().metadata.gaps, std::back_inserter(texts),
                           [](const Gap& gap) { return to_string(gap); });
    return texts;
  }
};

struct ExactHazards : Hazards, testing::WithParamInterface<const char*> {};

TEST_P(ExactHazards, ReplayWithoutGapOrMismatch) {
  expect_unchanged(scenario(GetParam()));
  EXPECT_THAT(gaps(), IsEmpty());
  expect_faithful();
}

INSTANTIATE_TEST_SUITE_P(, ExactHazards,
                         testing::Values("refused_argument", "refused_unmap_and_free", "refused_wait",
                                         "overlapping_reads", "scalar_like_a_handle", "migrating_memory",
                                         "end_pointer", "shared_page", "unreachable_allocation"),
                         [](const auto& info) { return info.param; });

TEST_F(Hazards, PagesThatTheKernelCannotPinAreRecorded) {
  if (run(scenario("device_pages")).code == 77) GTEST_SKIP() << "this kernel has no memfd_secret";
  expect_unchanged(scenario("device_pages"));
  EXPECT_THAT(gaps(), IsEmpty());
  EXPECT_EQ(expect_faithful().number("/reads_checked"), 2);
}

// On a CPU device, a kernel that overruns its buffer damages what lies next to it in malloc's heap.
TEST_F(Hazards, TheLayersSmallObjectsDoNotComeFromMalloc) {
  const Result result = record({app("malloc_callers")}, {"--callers"});
  ASSERT_EQ(result.code, 0) << result;
  EXPECT_EQ(recorded().metadata.totals.launches, 20);
  EXPECT_THAT(result.out, HasSubstr("libpocl"));
  EXPECT_THAT(result.out, testing::Not(HasSubstr("libclrepro-layer")));
  EXPECT_THAT(result.out, testing::Not(HasSubstr("libstdc++")));
}

TEST_F(Hazards, ResultsInMigratingMemoryAreNotTheHosts) {
  record(scenario("migrating_memory"));
  const auto is_write = [](const auto& step) { return std::holds_alternative<HostWrite>(*step); };
  EXPECT_EQ(std::ranges::count_if(recorded().steps, is_write), 1);
  EXPECT_EQ(expect_faithful().number("/reads_checked"), 3);
}

TEST_F(Hazards, AMappingThatCannotBeReadIsAGapAtItsUnmap) {
  expect_unchanged(scenario("closed_mapping"));
  EXPECT_THAT(gaps(), ElementsAre(HasSubstr("call 6: a mapping could not be read")));
  EXPECT_THAT(dump(), HasSubstr("6 clEnqueueUnmapMemObject"));
}

TEST_F(Hazards, WritesBesideAKernelInMuchMemoryAreAGap) {
  expect_unchanged(scenario("large_shared_block"));
  EXPECT_THAT(gaps(), ElementsAre(ContainsRegex("^call [0-9]+: .* the host may write at the same time")));
}

TEST_F(Hazards, ADriverThatCrashesOnANullOutputCrashesWhenRecorded) {
  use_fault("strict");
  for (const auto& [name, function] : {std::pair("null_size", "clGetDeviceInfo"),
                                       {"null_count", "clGetDeviceIDs"},
                                       {"null_status", "clCreateBuffer"}}) {
    EXPECT_EQ(record(scenario(name), {"--guard"}).code, 128 + SIGSEGV) << name;
    EXPECT_EQ(recorded().metadata.outcome.function, function);
  }
}

TEST_F(Hazards, OutputsThatTheApplicationDidNotAskForAreAskedForAfterwards) {
  use(Driver::oclgrind);  // which tells the context's callback of each refusal
  EXPECT_EQ(expect_unchanged(scenario("unasked_outputs")).out, "told\n1\n");
  const std::string calls = dump();
  EXPECT_THAT(calls, ContainsRegex("num_entries=8, devices=\\{device[0-9]+\\}"));
  EXPECT_THAT(calls, HasSubstr("\"FULL_PROFILE"));
  EXPECT_THAT(calls, testing::Not(HasSubstr("xxx")));
  EXPECT_THAT(calls, HasSubstr("CL_INVALID_BUFFER_SIZE"));
}

TEST_F(Hazards, ArmsSvmIsRecordedAsTheCores) {
  use_fault("pointers");
  expect_unchanged(scenario("arm_svm"));
  EXPECT_THAT(gaps(), IsEmpty());
  use(Driver::pocl);
  EXPECT_EQ(expect_faithful().number("/reads_checked"), 2);
}

TEST_F(Hazards, ALaunchWithAnArgumentFromAnUnknownFunctionBecomesAMarker) {
  use_fault("pointers");
  expect_unchanged(scenario("device_address"), {"--guard"});
  EXPECT_THAT(gaps(), ElementsAre(HasSubstr("clSetKernelArgDevicePointerEXT"),
                                  HasSubstr("argument 0 of kernel `work`")));
  expect_faithful();
}

TEST_F(Hazards, APointerFromAnUnknownAllocatorIsAGap) {
  use_fault("pointers");
  record(scenario("foreign_allocation"));
  EXPECT_THAT(gaps(), ElementsAre(HasSubstr("memory that no recorded call allocated")));
}

TEST_F(Hazards, PropertiesThatHoldPointersAreLeftOut) {
  record(scenario("pointer_properties"));
  EXPECT_THAT(dump(), ContainsRegex("properties=\\{CL_CONTEXT_PLATFORM, platform[0-9]+\\}"));
}

TEST_F(Hazards, TheTagsOfAnIcd2DriverAreNotPatched) {
  use_fault("icd2");
  environment["OCL_ICD_FILENAMES"] = app("libfaulty.so");
  const std::string bare = run(scenario("show_tags")).out;
  EXPECT_THAT(bare, HasSubstr("0x4f50454e434c3331 0x4f50454e434c3331"));
  environment["IGNORE_LAYERS"] = "1";
  EXPECT_EQ(record(scenario("show_tags")).out, bare);
  expect_faithful();
}

TEST_F(Hazards, ALoaderThatCutsItsListOfDriversHidesNone) {
  environment["IGNORE_LAYERS"] = environment["CUT_IN_PLACE"] = "1";
  environment["OCL_ICD_FILENAMES"] = "libRusticlOpenCL.so.1:libpocl.so.2";
  expect_unchanged(scenario("refused_argument"));
  expect_faithful();
}

TEST_F(Hazards, TheApplicationKeepsItsTracerUnlessTheRecorderIsRefused) {
  const bool has_yama = run({"grep", "-qs", "[123]", "/proc/sys/kernel/yama/ptrace_scope"}).code == 0;
  const std::string out = record(scenario("null_size")).out;
  EXPECT_TRUE(out.empty() || has_yama) << out;
  environment["YAMA"] = "1";
  EXPECT_EQ(record(scenario("null_size")).out, "a tracer is named\n");
}

TEST_F(Hazards, AGpusAbortIsAFaultOfTheGuiltyLaunch) {
  for (const char* vendor : {"intel", "amd"}) {
    use_fault(vendor);
    EXPECT_EQ(record(scenario("gpu_fault")).code, 128 + SIGABRT);
    EXPECT_EQ(recorded().metadata.outcome.signature.symptom, Symptom::device_fault) << vendor;
    const Result replayed = replay();
    EXPECT_EQ(replayed.field("/same_as_recorded"), "true") << replayed;
    const Result explained = clrepro({"explain", "app.cltrace"});
    EXPECT_THAT(explained.out, HasSubstr("guilty launch is call 12.\n")) << explained;
    EXPECT_THAT(dump(), ContainsRegex(" 12 clEnqueueNDRangeKernel[^\n]*`trigger`"));
  }
}

TEST_F(Hazards, AReplayKeepsLentMemoryUntilItsLaunchHasRun) {
  use(Driver::rusticl);
  expect_unchanged(scenario("released_while_queued"));
  expect_faithful();
}

// One of these uses a buffer for the first time after a checkpoint while a read is unfinished.
TEST_F(RoundTrip, FiftyRandomProgramsReadTheSameBytesInEveryReplay) {
  const Result result = run({source_file("tests/capture/check-seeds"), built_file(""), "351", "50"});
  EXPECT_EQ(result.code, 0) << result;
}

}  // namespace
}  // namespace clrepro::test
