// Guard zones and kernel asserts, in recorded runs and in replays, on real drivers.
#include "tests/support/session.h"

namespace clrepro::test {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;

// One body for all ways of launching, so that the driver compiles it once.
constexpr const char* overrun = "out[id] += 7; if (id == 255) out[256] = in[256];";

class Guard : public Session {
 protected:
  static std::vector<std::string> launch(const std::string& way, const std::string& body) {
    return {app("guarded"), way, body, source_file("guard")};
  }
};

class GuardWays : public Guard, public ::testing::WithParamInterface<std::pair<const char*, const char*>> {};

TEST_P(GuardWays, LetTheApplicationLiveAndLearnOfAnOverrun) {
  const auto [way, result] = GetParam();
  const Result recording = record(launch(way, overrun), {"--guard"});
  EXPECT_EQ(recording.code, 0) << recording;
  EXPECT_THAT(recording.out, HasSubstr(result));
  EXPECT_THAT(recording.out,
              HasSubstr("told: clrepro: kernel `work` wrote 4 bytes past the end of argument 0"));
  const Outcome outcome = recorded().metadata.outcome;
  EXPECT_EQ(to_string(outcome.signature), "out-of-bounds in kernel work");
  EXPECT_EQ(outcome.guard, (GuardHit{0, 4}));
  EXPECT_EQ(outcome.function, "clEnqueueNDRangeKernel");

  const Result replayed = replay();
  EXPECT_EQ(replayed.code, 1) << replayed;
  EXPECT_EQ(replayed.field("/same_as_recorded"), "true");
  EXPECT_EQ(replayed.number("/outcome/launch"), outcome.launch);
}

INSTANTIATE_TEST_SUITE_P(
    All, GuardWays,
    ::testing::Values(std::pair("plain", "result 8 263"), std::pair("host", "result 7 7"),
                      std::pair("part", "result 1032 1287"), std::pair("gated", "result 8 263"),
                      std::pair("callback", "result 8 263"), std::pair("again", "result 15 270")),
    [](const auto& info) { return info.param.first; });

TEST_F(Guard, KeepsArgumentsThatOverlapInOneMemory) {
  const std::string body = "in[id + get_global_size(0) * 4 * (out != in)] = 5; out[id] += 1;";
  for (const char* way : {"same", "overlap"}) {
    EXPECT_THAT(record(launch(way, body), {"--guard"}).out, HasSubstr("result 6 6")) << way;
    EXPECT_EQ(recorded().metadata.outcome.kind(), OutcomeKind::ok);
  }
}

TEST_F(Guard, LeavesAloneAnArgumentThatAnExtensionHasSet) {
  use(Driver::faulty);
  environment["FAULT"] = "pointers";
  const std::vector<std::string> application = {app("hazards"), "usm_argument"};
  EXPECT_EQ(record(application, {"--guard"}).out, run(application).out);
  const Result replayed = replay({"--guard"});
  EXPECT_EQ(replayed.field("/mismatches"), "0") << replayed;
}

TEST_F(Guard, FindsAWriteBeforeTheStartOnAnotherDriver) {
  use(Driver::rusticl);
  record(launch("plain", "in[id - 3] = 0;"), {"--guard"});
  EXPECT_EQ(recorded().metadata.outcome.guard, (GuardHit{1, -12}));
}

TEST_F(Guard, FindsTheQuietOverrunInAReplayOfAnUnguardedRun) {
  record(haystack("quiet_overrun.cl"));
  const Result replayed = replay({"--guard"});
  EXPECT_EQ(replayed.field("/outcome/kind"), "out-of-bounds");
  EXPECT_EQ(replayed.field("/outcome/kernel"), "trigger");
  EXPECT_EQ(replayed.number("/outcome/argument"), 0);
  EXPECT_EQ(replayed.number("/outcome/offset"), 4);
}

TEST_F(Guard, LeavesAHealthyApplicationAsItIs) {
  EXPECT_EQ(record(haystack(), {"--guard"}).out, run(haystack()).out);
  const Result replayed = replay({"--guard"});
  EXPECT_EQ(replayed.code, 0) << replayed;
  EXPECT_EQ(replayed.number("/mismatches"), 0);
}

TEST_F(Guard, StopsARunAndItsReplayAtAFailedAssert) {
  const std::string body =
      "if (id == 0) printf(\"before\\n\");\nif (!CLREPRO_ASSERT(in[id] % 300 != 18)) return;";
  const std::string message =
      "program:5: kernel `work`, work-item (17, 0, 0): Assertion `in[id] % 300 != 18' failed";
  for (const char* way : {"plain", "gated"}) {
    const Result recording = record(launch(way, body));
    EXPECT_EQ(recording.code, 134) << recording;
    EXPECT_THAT(recording.out, HasSubstr("before\n"));
    EXPECT_THAT(recording.out, Not(HasSubstr("result")));
    EXPECT_EQ(recorded().metadata.outcome.detail, message);
    const Result replayed = replay();
    EXPECT_EQ(replayed.field("/outcome/detail"), message);
    EXPECT_EQ(replayed.field("/same_as_recorded"), "true");
  }
  const Result alone = run(launch("plain", body));
  EXPECT_EQ(alone.code, 0);
  EXPECT_THAT(alone.out, HasSubstr(":5: work-item (17, 0, 0): in[id] % 300 != 18"));
}

TEST_F(Guard, PassesAnAssertThatHolds) {
  const Result recording = record(launch("plain", "CLREPRO_ASSERT(in[id] > 0);"));
  EXPECT_EQ(recording.code, 0) << recording;
  EXPECT_EQ(recording.out, "result 1 256\n");
}

}  // namespace
}  // namespace clrepro::test
