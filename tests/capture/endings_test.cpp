#include <algorithm>

#include "format/reader.h"
#include "round_trip.h"

namespace clrepro::test {
namespace {

using testing::HasSubstr;

struct Endings : RoundTrip {
  Outcome outcome() const { return Reader(path("app.cltrace")).metadata().outcome; }
  /// The application is "$0", clrepro "$1".
  Result shell(const std::string& script, const std::string& program) const {
    return run({"bash", "-c", script, app(program), built_file("bin/clrepro")});
  }
};

TEST_F(Endings, KeepsTheCrashingCallAndExitsAsTheApplicationDid) {
  EXPECT_EQ(record(haystack("subbuffer_rect.c")).code, 128 + SIGSEGV);
  const Trace trace = recorded();
  const Call& last = std::get<Call>(*trace.steps.back());
  EXPECT_EQ(last.function, FunctionId::clEnqueueCopyBufferRect);
  EXPECT_FALSE(last.status);
  EXPECT_EQ(trace.metadata.outcome.call, last.index);
  EXPECT_EQ(trace.metadata.outcome.site, Site::in_call);
}

TEST_F(Endings, KnowsTheSignalWithoutPtrace) {
  EXPECT_EQ(record(haystack("subbuffer_rect.c"), {"--no-ptrace"}).code, 128 + SIGSEGV);
  EXPECT_EQ(outcome().signature.signal, SIGSEGV);
  EXPECT_TRUE(outcome().stacks.empty());
}

TEST_F(Endings, LosesNothingToAnAbruptExit) {
  EXPECT_EQ(record({app("orderings"), "exits_abruptly"}).code, 9);
  EXPECT_EQ(outcome().kind(), OutcomeKind::ok);
  expect_faithful();
}

TEST_F(Endings, TellsACrashOfTheApplicationsOwn) {
  EXPECT_EQ(record({app("orderings"), "crashes_by_itself"}).code, 128 + SIGABRT);
  EXPECT_EQ(outcome().site, Site::application);
}

TEST_F(Endings, HoldsEveryLaunchThatReachedTheDriverAfterSigkill) {
  use(Driver::faulty);
  environment["FAULT"] = "log";
  environment["FAULT_LOG"] = path("launches");
  EXPECT_EQ(record({"bash", "-c",
                    "(until [ $(stat -c %s launches) -gt 500 ]; do sleep 0.01; done 2>/dev/null; kill -9 $$) "
                    "& exec \"$0\" calls 100000000",
                    app("storm")})
                .code,
            128 + SIGKILL);
  const std::uint64_t reached = std::filesystem::file_size(path("launches"));
  EXPECT_THAT(count(recorded()).launches, testing::AnyOf(reached, reached + 1));
  EXPECT_EQ(outcome().kind(), OutcomeKind::cut_off);
}

TEST_F(Endings, SyncPutsEachLaunchInTheFileBeforeTheDriverSeesIt) {
  use(Driver::faulty);
  environment["FAULT"] = "log";
  environment["FAULT_LOG"] = path("launches");
  // A power cut ends the recorder too, and whatever it had not written is lost.
  record({"bash", "-c",
          "(until [ $(stat -c %s launches) -gt 50 ]; do sleep 0.01; done 2>/dev/null; tracer=$(awk "
          "'/TracerPid/ {print $2}' /proc/$$/status);"
          "kill -STOP $tracer; kill -9 $$; kill -9 $tracer) & exec \"$0\" calls 100000000",
          app("storm")},
         {"--sync"});
  const TraceInfo info = read_info(path("app.cltrace"));
  EXPECT_FALSE(info.complete);
  EXPECT_GE(info.metadata.totals.launches, std::filesystem::file_size(path("launches")));
  EXPECT_EQ(info.metadata.outcome.launch, info.metadata.outcome.call);
}

TEST_F(Endings, MarksTheErrorThatTheApplicationGaveUpAfter) {
  EXPECT_EQ(record({app("orderings"), "gives_up_on_an_error"}).code, 3);
  EXPECT_EQ(outcome().kind(), OutcomeKind::api_error);
  EXPECT_EQ(outcome().function, "clEnqueueNDRangeKernel");
  EXPECT_EQ(replay().field("/same_as_recorded"), "true");

  const FailedCall earlier = recorded().metadata.errors.at(0);
  ASSERT_EQ(
      clrepro({"mark", "app.cltrace", "--call", std::to_string(earlier.call), "-o", "other.cltrace"}).code,
      0);
  EXPECT_EQ(clrepro({"replay", "other.cltrace", "--json"}).field("/outcome/function"), "clCreateBuffer");
  EXPECT_EQ(clrepro({"mark", "app.cltrace", "--call", "0", "-o", "other.cltrace"}).code, 2);
}

TEST_F(Endings, MarksTheBuildAndNotWhatFollowsFromIt) {
  record({app("orderings"), "gives_up_on_a_build"});
  EXPECT_EQ(outcome().kind(), OutcomeKind::build_error);
  EXPECT_THAT(outcome().signature.text, HasSubstr("undeclared identifier 'missing'"));
  EXPECT_EQ(replay().field("/same_as_recorded"), "true");
}

TEST_F(Endings, MarksTheFirstCallWhoseCommandDied) {
  use(Driver::faulty);
  environment["FAULT"] = "lost";
  record(haystack("quiet_overrun.cl"));
  EXPECT_EQ(outcome().kind(), OutcomeKind::api_error);
  EXPECT_EQ(replay().field("/same_as_recorded"), "true");
}

TEST_F(Endings, EndsAHangAfterTheTimeout) {
  EXPECT_EQ(record(haystack("failed_dependency.c"), {"--timeout", "2"}).code, 124);
  EXPECT_EQ(outcome().kind(), OutcomeKind::hang);
  EXPECT_GT(outcome().stacks.size(), 1U);
  EXPECT_EQ(replay({"--timeout", "2"}).field("/same_as_recorded"), "true");
}

TEST_F(Endings, TheFailingProcessGetsTheNameAskedFor) {
  const Result result = record({"sh", "-c", "\"$0\" maps; \"$1\" crashes_by_itself; \"$0\" maps",
                                app("data_paths"), app("orderings")});
  EXPECT_EQ(recorded().metadata.application.name, "orderings") << result;
  EXPECT_EQ(std::ranges::count(std::filesystem::directory_iterator(path("")), ".cltrace",
                               [](const auto& entry) { return entry.path().extension(); }),
            3);
}

TEST_F(Endings, TheApplicationOutlivesItsRecorderAndItsSharedMemory) {
  for (const char* scenario : {"kills_its_recorder", "scribbles_on_shared_memory"}) {
    EXPECT_THAT(expect_unchanged({app("orderings"), scenario}).err, HasSubstr("warning")) << scenario;
    EXPECT_EQ(clrepro({"info", "app.cltrace", "--json"}).field("/outcome/kind"), "cut-off");
  }
}

TEST_F(Endings, TheApplicationOutlivesAFullDisk) {
  const Result bare = run({app("orderings"), "upload_much"});
  const Result result =
      shell("ulimit -f 4000; \"$1\" record -o app.cltrace -- \"$0\" upload_much", "orderings");
  EXPECT_EQ(result.code, 0);
  EXPECT_EQ(result.out, bare.out);
  EXPECT_THAT(result.err, HasSubstr("cannot write"));
  EXPECT_EQ(replay().field("/outcome/kind"), "ok");
}

TEST_F(Endings, BadInputGetsOneMessageAndSparesTheOldTrace) {
  write_file(path("app.cltrace"), "old");
  const Result missing = record({"./absent"});
  EXPECT_EQ(missing.code, 2);
  EXPECT_THAT(missing.err, HasSubstr("./absent"));
  EXPECT_THAT(record({"true"}).err, HasSubstr("made no OpenCL call"));
  EXPECT_EQ(record({"true"}, {"--keep", "lots"}).code, 2);
  EXPECT_EQ(read_file(path("app.cltrace")), "old");
  EXPECT_EQ(clrepro({"record", "-o", "no/folder.cltrace", "--", "touch", "ran"}).code, 2);
  EXPECT_FALSE(std::filesystem::exists(path("ran")));
}

TEST_F(Endings, DoctorTriesThePathForReal) {
  EXPECT_EQ(clrepro({"doctor", "--json"}).field("/healthy"), "true");
  std::filesystem::create_directory(path("bin"));
  for (const char* name : {"dnf", "sleep"}) std::filesystem::create_symlink("/bin/sleep", path("bin") / name);
  environment["PATH"] = path("bin").string();
  EXPECT_THAT(clrepro({"doctor"}).out,
              HasSubstr("no line and no value. To get it: `dnf install clang`, or `conda install"));
  use(Driver::none);
  const Result result = clrepro({"doctor"});
  EXPECT_EQ(result.code, 1);
  EXPECT_THAT(result.out, HasSubstr("install a driver"));
}

}  // namespace
}  // namespace clrepro::test
