#include "round_trip.h"

namespace clrepro::test {
namespace {

using testing::HasSubstr;

struct Checkpoints : RoundTrip {
  /// Starts the endless scenario behind `prefix`, attaches and detaches twice, and stops it.
  Result attach_twice(const std::string& prefix) const {
    return run({"bash", "-c", prefix + R"( "$0" runs_until_stopped & application=$!
      until [ -e running ]; do sleep 0.02; done
      for round in 1 2; do
        rm -f log
        "$1" attach $application -o app.cltrace 2>log & attach=$!
        until grep -qs 'clrepro: recording$' log || [ ! -e /proc/$attach ]; do sleep 0.02; done
        sleep 0.3; kill $attach; wait $attach || { cat log; touch stop; exit 1; }
      done
      touch stop; wait $application)",
                app("orderings"), built_file("bin/clrepro")});
  }
};

TEST_F(Checkpoints, AttachMarksALaunchWhoseArgumentItMissed) {
  const Result result = attach_twice("");
  ASSERT_EQ(result.code, 0) << result;
  EXPECT_THAT(result.err, testing::Not(HasSubstr("ptrace"))) << "a second recorder has started";
  EXPECT_THAT(expect_faithful().err, HasSubstr("argument 0 of kernel `work`"));
  EXPECT_EQ(count(recorded()).launches, 0U);
}

TEST_F(Checkpoints, ADormantRecordingMissesNothing) {
  const Result result = attach_twice("\"$1\" record --dormant --");
  ASSERT_EQ(result.code, 0) << result;
  EXPECT_THAT(recorded().metadata.gaps, testing::IsEmpty());
  EXPECT_GT(count(recorded()).launches, 0U);
  expect_faithful();
}

TEST_F(Checkpoints, AttachNamesAProcessThatItCannotRecord) {
  EXPECT_THAT(clrepro({"attach", "2147483000"}).err, HasSubstr("no process"));
  const Result result = run(
      {"bash", "-c", "sleep 30 & \"$0\" attach $!; code=$?; kill $!; exit $code", built_file("bin/clrepro")});
  EXPECT_EQ(result.code, 2);
  EXPECT_THAT(result.err, HasSubstr("has not loaded OpenCL"));
}

TEST_F(Checkpoints, AFlightRecorderStaysSmallAndKeepsTheCrash) {
  environment["HAYSTACK_ROUNDS"] = "600";
  EXPECT_EQ(record(haystack("subbuffer_rect.c"), {"--keep", "2M"}).code, 128 + SIGSEGV);
  EXPECT_LT(std::filesystem::file_size(path("app.cltrace")), 5U << 20);
  const Result replayed = replay();
  EXPECT_EQ(replayed.field("/same_as_recorded"), "true") << replayed;
  EXPECT_GT(replayed.number("/reads_checked"), 10);
  EXPECT_EQ(replayed.number("/mismatches"), 0);
}

// A write between the read and the wait for it would race with the read.
TEST_F(Checkpoints, AMappedBufferIsRestoredBeforeAReadIntoItsMapping) {
  expect_unchanged({app("hazards"), "read_into_old_mapping"}, {"--keep", "1M"});
  const std::string calls = clrepro({"dump", "app.cltrace"}).out;
  const std::size_t read = calls.find("clEnqueueReadBuffer");
  ASSERT_NE(read, std::string::npos) << calls;
  EXPECT_LT(count(recorded()).calls, 400U) << "there was no checkpoint";
  EXPECT_LT(calls.find("clFinish", read), calls.find("clEnqueueWriteBuffer", read)) << calls;
  expect_faithful();
}

}  // namespace
}  // namespace clrepro::test
