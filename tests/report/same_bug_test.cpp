// The ticket of an application's bug has the original's cause, and a small case with that bug and no other.
#include <nlohmann/json.hpp>

#include "tests/support/session.h"

namespace clrepro::test {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;

class SameBug : public Session {
 protected:
  Result caught(const std::string& scenario, std::vector<std::string> flags) const {
    flags.insert(flags.begin(), {"catch", "-o", "t.zip"});
    flags.insert(flags.end(), {"--", app("misuses"), scenario});
    return clrepro(flags);
  }
  std::set<std::string> bugs_of_small_case() const {
    std::set<std::string> kinds;
    const auto explained = nlohmann::json::parse(clrepro({"explain", "t.zip", "--json"}).out);
    for (const auto& finding : explained["findings"])
      if (finding.contains("against")) kinds.insert(finding["kind"].get<std::string>());
    return kinds;
  }
  Result expect_kept(const std::string& scenario, const std::string& kind, long line,
                     std::vector<std::string> flags = {}) const {
    flags.emplace_back("--json");
    Result result = caught(scenario, flags);
    EXPECT_EQ(result.field("/verdict"), "application") << result;
    EXPECT_EQ(result.field("/findings/0/kind"), kind);
    EXPECT_EQ(result.number("/findings/0/line"), line);
    EXPECT_TRUE(bugs_of_small_case().contains(kind));
    return result;
  }
};

TEST_F(SameBug, TheOneWildIndexSurvives) {
  const Result result = expect_kept("needle", "invalid-access", 3);
  EXPECT_LT(result.number("/after/data_bytes"), 4096);
  EXPECT_THAT(clrepro({"explain", "t.zip"}).out, HasSubstr("writes out[4026531840]"));
}

TEST_F(SameBug, AKernelWithoutSourceKeepsItsWildIndex) {
  write_file(path("app.py"), R"py(
import os, numpy as np, pyopencl as cl
context = cl.Context(cl.get_platforms()[0].get_devices())
if not os.path.exists("work.bin"):
    source = "kernel void work(global int* out, global uint* in) { out[in[get_global_id(0)]] = 1; }"
    open("work.bin", "wb").write(cl.Program(context, source).build().binaries[0])
    exit()
program = cl.Program(context, context.devices, [open("work.bin", "rb").read()]).build()
slots = np.arange(4096, dtype=np.uint32) % 200
slots[1234] = 0xf0000000
queue = cl.CommandQueue(context)
program.work(queue, [4096], None, cl.Buffer(context, 1, 1024), cl.Buffer(context, 33, hostbuf=slots)).wait()
)py");
  ASSERT_EQ(run({"/usr/bin/python3", "app.py"}).code, 0);
  record({"/usr/bin/python3", "app.py"});
  const Result small = clrepro({"minimize", "app.cltrace", "-o", "small.cltrace", "--json"});
  ASSERT_EQ(small.number("/after/source_bytes"), 0) << small;
  const Result shown =
      clrepro({"inspect", "small.cltrace", "--before", "--as", "uint", "--json", "--call",
               clrepro({"dump", "--json", "small.cltrace", "--function", "clEnqueueNDRangeKernel"})
                   .field("/calls/0/index")});
  EXPECT_EQ(shown.number("/arguments/1/max"), 0xf0000000) << shown;
}

TEST_F(SameBug, AMisalignedLoadDoesNotBecomeAnOverrun) {
  expect_kept("vector_cast", "misaligned", 3, {"--check"});
  EXPECT_THAT(bugs_of_small_case(), ::testing::ElementsAre("misaligned"));
}

TEST_F(SameBug, ARaceIsNotSwappedForOneThatShrinkingMakes) {
  expect_kept("lockstep", "race", 7, {"--check", "--time-limit", "40"});
  EXPECT_THAT(bugs_of_small_case(), ::testing::ElementsAre("race"));
}

TEST_F(SameBug, ARaceStaysInItsSortOfMemory) {
  expect_kept("reversed_tile", "race", 4, {"--check"});
  EXPECT_THAT(clrepro({"explain", "t.zip"}).out,
              HasSubstr("a data race in local memory: one work-item reads"));
}

TEST_F(SameBug, ABadReadDoesNotBecomeTheWriteBehindIt) {
  const std::string fault = "reads and writes x[0], but `x` is a null pointer";
  EXPECT_THAT(expect_kept("null_buffer", "invalid-access", 2).field("/cause"), HasSubstr(fault));
  EXPECT_THAT(clrepro({"explain", "t.zip", "--json"}).field("/reason"), HasSubstr(fault));
  EXPECT_THAT(run({"unzip", "-p", "t.zip", "report.md"}).out, HasSubstr("sizes of the original program"));
}

TEST_F(SameBug, ADamagedHeapGivesWayToTheOverrunBehindIt) {
  const Result result = expect_kept("padded_grid", "out-of-bounds", 2);
  EXPECT_EQ(result.field("/outcome/kind"), "out-of-bounds");
  EXPECT_EQ(result.field("/program/failures"), result.field("/program/runs"));
}

TEST_F(SameBug, ARefusedBuildKeepsTheReleaseThatMakesItValid) {
  use(Driver::faulty);
  environment["FAULT"] = "rebuild";
  ASSERT_EQ(caught("rebuild", {"--json"}).field("/outcome/kind"), "api-error");
  use(Driver::pocl);
  EXPECT_EQ(clrepro({"replay", "t.zip"}).code, 0);
}

TEST_F(SameBug, AnApplicationThatFailsItsOwnTestIsToldItsLineFirst) {
  const Result result = caught("unset_output", {});
  EXPECT_THAT(result.out,
              ::testing::ContainsRegex("^Kernel `work`[^\n]*\n\ncause: a bug in the application[^\n]*\n "
                                       "+line 3 \\| sum\\[i\\] \\+= in\\[i\\];\n"));
  EXPECT_THAT(result.out, Not(HasSubstr("Attach it")));
}

TEST_F(SameBug, NoAdviceNamesAFlagThatWasGiven) {
  const Result result = caught("ordered_queues", {"--check", "--repeat", "2"});
  EXPECT_EQ(result.code, 1);
  EXPECT_THAT(result.err, ::testing::AllOf(HasSubstr("no check found a bug"), HasSubstr("--reference"),
                                           Not(HasSubstr("--check")), Not(HasSubstr("--repeat"))));
}

}  // namespace
}  // namespace clrepro::test
