// explain and compare, on failures recorded from real drivers.
#include "tests/support/session.h"

namespace clrepro::test {
namespace {

using ::testing::HasSubstr;

class Explain : public Session {
 protected:
  Explain() { environment["HAYSTACK_ROUNDS"] = "2"; }

  Result explain(std::vector<std::string> flags = {}) const {
    flags.insert(flags.begin(), {"explain", "app.cltrace", "--json", "--timeout", "3"});
    return clrepro(flags);
  }
  void expect_verdict(const Result& explained, const std::string& verdict, const std::string& kind) const {
    EXPECT_EQ(explained.field("/verdict"), verdict) << explained;
    EXPECT_EQ(explained.field("/findings/0/kind"), kind);
  }
  /// The number of the call that launches this kernel first.
  long launch_of(const std::string& kernel) const {
    return clrepro(
               {"dump", "app.cltrace", "--json", "--kernel", kernel, "--function", "clEnqueueNDRangeKernel"})
        .number("/calls/0/index");
  }
  const std::string rusticl = "/etc/OpenCL/vendors/rusticl.icd";
};

TEST_F(Explain, NamesTheLineOfAQuietOverrun) {
  record({app("guarded"), "plain", "out[id + 1] = in[id];"});
  const Result explained = explain();
  expect_verdict(explained, "application", "out-of-bounds");
  EXPECT_EQ(explained.field("/reason"), "`work` writes out[256], but `out` has 256 elements (line 4)");
  EXPECT_EQ(explained.number("/findings/0/offset"), 4);
}

TEST_F(Explain, FindsAWildWriteFromASnapshotOfItsLaunch) {
  record(haystack("wild_write.cl"));
  const Result explained = explain();
  expect_verdict(explained, "application", "invalid-access");
  EXPECT_EQ(explained.field("/findings/0/kernel"), "trigger");
  EXPECT_EQ(explained.number("/outcome/launch"), launch_of("trigger"));
}

TEST_F(Explain, BlamesTheDriverForACrashThatNeedsNoKernel) {
  record(haystack("subbuffer_rect.c"));
  expect_verdict(explain(), "driver", "valid-calls");
  EXPECT_EQ(explain({"--no-replay"}).field("/verdict"), "unknown");
}

TEST_F(Explain, FindsTheFirstLaunchWhoseResultIsWrong) {
  record(haystack("dead_barrier_loop.cl"));
  const Result explained = explain({"--against", rusticl});
  expect_verdict(explained, "driver", "wrong-result");
  EXPECT_EQ(explained.number("/outcome/launch"), launch_of("trigger"));
}

TEST_F(Explain, FindsTheLaunchBehindALateError) {
  use(Driver::faulty);
  environment["FAULT"] = "lost";
  record(haystack("dead_barrier_loop.cl"));
  const Result replayed = replay();
  EXPECT_EQ(replayed.field("/outcome/kind"), "api-error");
  EXPECT_EQ(replayed.number("/outcome/launch"), launch_of("trigger"));
}

TEST_F(Explain, NamesTheLineThatNoCompilerAccepts) {
  record({app("guarded"), "plain", "out[id] = missing;"});
  const Result explained = explain();
  expect_verdict(explained, "application", "source-error");
  EXPECT_EQ(explained.number("/findings/0/line"), 4);
}

TEST_F(Explain, BlamesNobodyForAHealthyRun) {
  record({app("guarded"), "plain", "out[id] += in[id];"});
  const Result explained = explain();
  EXPECT_EQ(explained.field("/outcome/kind"), "ok");
  EXPECT_EQ(explained.field("/verdict"), "unknown");
}

TEST_F(Explain, ComparesOneDriverWithAnother) {
  record(haystack("subbuffer_rect.c"));
  const Result compared =
      clrepro({"compare", "app.cltrace", "--json", "--device", "0:0", "--device", rusticl});
  EXPECT_EQ(compared.field("/rows/0/outcome/kind"), "crash");
  EXPECT_EQ(compared.field("/rows/0/same_as_recorded"), "true");
  EXPECT_EQ(compared.field("/rows/1/outcome/kind"), "ok");
  EXPECT_EQ(compared.number("/rows/1/mismatches"), 0);
  EXPECT_EQ(clrepro({"compare", "app.cltrace", "--device", "no such device"}).code, 2);
}

TEST_F(Explain, DiffsTwoRecordedRuns) {
  record(haystack());
  std::filesystem::rename(path("app.cltrace"), path("first.cltrace"));
  record(haystack());
  EXPECT_EQ(clrepro({"diff", "first.cltrace", "app.cltrace"}).code, 0);
  environment["HAYSTACK_SEED"] = "2";
  record(haystack());
  const Result differs = clrepro({"diff", "first.cltrace", "app.cltrace", "--json"});
  EXPECT_EQ(differs.code, 1);
  EXPECT_THAT(differs.field("/differences/0/where"), HasSubstr("clEnqueueWriteBuffer, ptr, at byte 0"));
}

}  // namespace
}  // namespace clrepro::test
