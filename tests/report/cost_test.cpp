// Long and large failures come out short and small.
#include <csignal>

#include "tests/support/session.h"

namespace clrepro::test {
namespace {

using ::testing::HasSubstr;

class Cost : public Session {
 protected:
  std::string export_and_build(const std::string& trace) const {
    EXPECT_EQ(clrepro({"export", trace, "-o", "."}).code, 0);
    const Result built = run({"cc", "-std=c99", "-Wall", "-Werror", "repro.c", "-lOpenCL"});
    EXPECT_EQ(built.code, 0) << built;
    return read_file(path("repro.c"));
  }
};

TEST_F(Cost, AFailureThatNeedsManyRoundsBecomesALoopOfJustThatMany) {
  use(Driver::faulty);
  environment.insert({{"FAULT", "leak"}, {"FAULT_AT", "700"}});
  record({app("costs"), "fills", "5000"});
  const Result result = clrepro({"minimize", "app.cltrace", "-o", "small.cltrace", "--json"});
  EXPECT_EQ(result.number("/after/calls"), 703) << result;
  EXPECT_LT(result.number("/replays"), 200);
  const std::string program = export_and_build("small.cltrace");
  EXPECT_THAT(program, HasSubstr("turn < 699;"));
  EXPECT_LE(std::ranges::count(program, '\n'), 80);
  EXPECT_EQ(run({path("a.out")}).code, 128 + SIGSEGV);
}

TEST_F(Cost, ALoopInTheExportComputesWhatItsRoundsDid) {
  const auto last_read = [&] {
    const Trace trace = recorded();
    std::string bytes;
    for (const auto& step : trace.steps)
      if (const auto* read = std::get_if<Readback>(step.get()))
        bytes = trace.store->read(read->range->contents);
    return bytes;
  };
  record({app("costs"), "churn", "40"});
  const std::string expected = last_read();
  ASSERT_FALSE(expected.empty());
  EXPECT_THAT(export_and_build("app.cltrace"), HasSubstr("turn < 40;"));
  ASSERT_EQ(record({path("a.out")}).code, 0);
  EXPECT_TRUE(last_read() == expected);
}

TEST_F(Cost, ASnapshotNeverLeavesATraceLargerThanItsRecording) {
  record({app("costs"), "computed", "1"});
  const Result result = clrepro({"minimize", "app.cltrace", "-o", "small.cltrace", "--time-limit", "3"});
  ASSERT_EQ(result.code, 0) << result;
  EXPECT_LT(std::filesystem::file_size(path("small.cltrace")), 16384U);
}

// Without the limit, each build of a replay would take an hour.
TEST_F(Cost, TheTimeLimitEndsEveryStepOfCatchAndBlamesNobody) {
  use(Driver::faulty);
  environment.insert({{"FAULT", "slow"}, {"FAULT_AT", "3600"}});
  const Result result = clrepro({"catch", "--json", "--time-limit", "3", "--", "env", "FAULT=crash",
                                 "FAULT_AT=work", app("costs"), "host", "1"});
  ASSERT_EQ(result.code, 0) << result;
  EXPECT_EQ(result.field("/outcome/kind"), "crash");
  EXPECT_EQ(result.field("/verdict"), "unknown");
  EXPECT_EQ(result.number("/replays/runs"), 0);
  EXPECT_THAT(result.field("/notes"), HasSubstr("the time limit was reached"));
  EXPECT_THAT(result.out, testing::Not(HasSubstr("interrupted")));
}

TEST_F(Cost, TheTimeLimitEndsTheWaitForARareFailure) {
  const Result result =
      clrepro({"catch", "--repeat", "1000000", "--time-limit", "1", "--", app("costs"), "fills", "1"});
  EXPECT_EQ(result.code, 1);
  EXPECT_THAT(result.err, HasSubstr("that half of the time limit allowed"));
}

}  // namespace
}  // namespace clrepro::test
