#include <csignal>

#include "format/environment.h"
#include "format/reader.h"
#include "report/ticket/privacy.h"
#include "script.h"
#include "workflow/catch/time_budget.h"

namespace clrepro::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

struct Mishaps : Script {
  /// Sets $app and $recorder, once the step `ready` is reached.
  const std::string find_processes =
      "eventually '[ -e ready ]'; app=$(cat pid); "
      "recorder=$(awk '/^Tgid/ {print $2}' /proc/$(awk '/TracerPid/ {print $2}' /proc/$app/status)/status)\n";
  const std::string waiting_suite = "sh -c 'echo $$ >pid; exec suite pass ready await pass \"$@\"' sh";
};

TEST_F(Mishaps, EveryProcessThatFailedIsMentioned) {
  use_twin_crashes();
  for (const std::string command : {"record", "catch --test /bin/false"}) {
    const Result result = shell("clrepro " + command + " -- sh -c 'suite copy; suite abort; suite pass'");
    EXPECT_THAT(result.err, AllOf(testing::ContainsRegex(R"(\(suite\) also failed, .*SIGABRT)"),
                                  HasSubstr("clrepro triage")));
  }
}

TEST_F(Mishaps, ADaemonsTraceIsAwaitedOrAnnounced) {
  const Result late = shell("clrepro record -o app.cltrace -- sh -c '(sleep 0.3; exec suite pass) &'");
  EXPECT_THAT(late.err, HasSubstr("wrote app.cltrace"));
  const Result later = shell(R"sh(
    clrepro record -o d.cltrace -- sh -c 'suite pass; (until [ -e go ]; do sleep 0.02; done; exec suite pass) &' 2>log
    touch go; name=$(grep -o 'd\.[0-9]*\.cltrace' log) || exit
    eventually "clrepro info $name 2>&1 | grep -q ', complete'")sh");
  EXPECT_EQ(later.code, 0) << read_file(path("log"));
}

TEST_F(Mishaps, TheErrorsOfAFailedRunComeWithTheCommandThatMarksOne) {
  const Result result = shell(R"sh(
    clrepro record -o "it's.cltrace" -- suite refused pass give-up >log 2>&1
    eval "$(sed -n 's/.*make one the failure: //p' log)" >&2 && clrepro info --json "it's.error.cltrace")sh");
  EXPECT_THAT(read_file(path("log")), HasSubstr("clCreateBuffer returned CL_INVALID_BUFFER_SIZE"));
  EXPECT_EQ(result.field("/outcome/kind"), "api-error");
  EXPECT_THAT(shell("clrepro catch -- suite refused pass give-up").err,
              HasSubstr("clrepro mark suite.cltrace --call"));
  EXPECT_THAT(shell("clrepro record -- suite refused pass").err, Not(HasSubstr("clrepro mark")));
}

TEST_F(Mishaps, CatchTakesTheBuildAfterWhichAnApplicationFellBackOnItsOwnCode) {
  const Result result = shell("clrepro catch --json --time-limit 10 -- suite bad-build");
  EXPECT_EQ(result.field("/outcome/kind"), "build-error") << result;
  const Result lived_with = shell("clrepro catch -- suite bad-build trigger");
  EXPECT_EQ(lived_with.code, 1);
  EXPECT_THAT(lived_with.err, HasSubstr("clrepro mark suite.cltrace --call"));
}

TEST_F(Mishaps, CatchOffersToRunAgainForTheSourceOfCachedBinaries) {
  use(Driver::faulty);
  shell("programs cached_binary");
  environment.insert({{"FAULT", "crash"}, {"FAULT_AT", "work"}});
  environment["XDG_CACHE_HOME"] = path("cache");
  const std::string command = "clrepro catch --json --test /bin/false ";
  const Result asked = shell(command + "-- programs cached_binary");
  EXPECT_THAT(asked.err, HasSubstr("--yes would run it again with --from-source"));
  EXPECT_EQ(asked.number("/before/source_bytes"), 0);
  EXPECT_GT(shell(command + "--yes -- programs cached_binary").number("/before/source_bytes"), 0);
}

TEST_F(Mishaps, ABinaryCountsWithItsSourceAndIsNoGapOnceItIsGone) {
  const Result second = shell(
      "for i in 1 2; do clrepro record -o $i.cltrace -- programs cached_binary >&2; done; clrepro info "
      "--json 2.cltrace");
  EXPECT_EQ(second.number("/source_bytes"), read_info(path("1.cltrace")).metadata.totals.source_bytes);

  Trace trace = load_trace(source_file("traces/subbuffer_rect.cltrace"));
  trace.metadata.gaps = {{"a program was loaded as a binary", 1, Gap::Kind::binary}};
  save_trace(trace, path("app.cltrace"));
  EXPECT_EQ(clrepro({"minimize", "app.cltrace", "--json"}).field("/after/gaps"), "[]");
}

TEST_F(Mishaps, AKilledRecorderLeavesItsCallsAndIsNotTakenForAFreeze) {
  const Result result = shell("clrepro catch -o t.zip -- " + waiting_suite + " &\n" + find_processes + R"sh(
    eventually 'clrepro dump t.cltrace 2>&1 | grep -q clEnqueueReadBuffer'
    kill -9 $recorder; touch go; wait $!)sh");
  EXPECT_EQ(result.code, 2);
  EXPECT_THAT(result.err, AllOf(HasSubstr("clrepro-recorder has died"), Not(HasSubstr("froze"))));
  EXPECT_THAT(clrepro({"report", "t.cltrace"}).err, AllOf(HasSubstr("has died"), Not(HasSubstr("froze"))));
}

TEST_F(Mishaps, TheStartOfATraceHoldsTheCallsOfItsData) {
  environment["HAYSTACK_ROUNDS"] = "100";
  record(haystack());
  const std::uint64_t calls = read_info(path("app.cltrace")).metadata.totals.calls;
  // Written again in one go, so that the recorder's timing plays no part.
  save_trace(recorded(), path("cut.cltrace"));
  std::filesystem::resize_file(path("cut.cltrace"), std::filesystem::file_size(path("cut.cltrace")) / 10 * 9);
  EXPECT_GT(read_info(path("cut.cltrace")).metadata.totals.calls, calls * 6 / 10);
}

TEST_F(Mishaps, ASecondCommandWithTheSameOutputIsRefused) {
  const Result result =
      shell("clrepro record -o t.cltrace -- " + waiting_suite + " abort &\n" + find_processes + R"sh(
    clrepro record -o ./t.cltrace -- touch ran; echo $?
    clrepro catch -o t.zip -- touch ran; echo $?
    touch go; wait; ls -A)sh");
  EXPECT_THAT(result.out, testing::EndsWith("2\n2\ngo\npid\nready\nt.cltrace\n"));
  EXPECT_THAT(result.err, HasSubstr("another clrepro is writing t.cltrace"));
  EXPECT_EQ(read_info(path("t.cltrace")).metadata.outcome.kind(), OutcomeKind::crash);
}

TEST_F(Mishaps, AStoppedApplicationIsNoHang) {
  const Result result = shell("clrepro record --timeout 2 -- " + waiting_suite + " &\n" + find_processes +
                              "kill -STOP $app $!; touch go; sleep 3; kill -CONT $app $!; wait $!");
  EXPECT_EQ(result.code, 0) << result;
  EXPECT_EQ(shell("clrepro record --timeout 1 -- sh -c '(sleep 2; kill -CONT $$) & kill -STOP $$'").code, 0);
}

TEST_F(Mishaps, LeakSanitizerFindsOnlyTheApplicationsLeaks) {
  ASSERT_EQ(run({"cc", "-w", "-fsanitize=address", source_file("tests/apps/tidy.c"), "-lOpenCL"}).code, 0);
  environment["ASAN_OPTIONS"] = environment["LSAN_OPTIONS"] = std::nullopt;
  EXPECT_EQ(record({"./a.out"}).code, 0);
  EXPECT_EQ(record({"./a.out"}, {"--no-ptrace"}).code, 0);
  EXPECT_THAT(record({"./a.out", "leak"}).err,
              AllOf(HasSubstr("detected memory leaks"), Not(HasSubstr("libclrepro"))));
}

TEST_F(Mishaps, AMissingScratchFolderIsNamed) {
  const Result recording = shell("TMPDIR=$PWD/absent clrepro record -- suite pass");
  EXPECT_THAT(recording.err, AllOf(HasSubstr("set TMPDIR"), HasSubstr("wrote suite.cltrace")));
  const Result caught = shell("TMPDIR=$PWD/absent clrepro catch -- touch ran");
  EXPECT_THAT(caught.err, HasSubstr("absent: No such file or directory; set TMPDIR"));
  EXPECT_EQ(shell("ls -A").out, "suite.cltrace\n");
}

TEST_F(Mishaps, AFullDiskIsNamedBeforeAndAfterTheApplicationStarts) {
  EXPECT_THAT(shell("ulimit -f 1; clrepro record -o a.cltrace -- touch ran").err,
              HasSubstr("a.cltrace: File too large"));
  EXPECT_FALSE(exists("ran"));
  EXPECT_THAT(shell("clrepro record -o a.cltrace -- sh -c 'ulimit -f 0; exec suite pass'").err,
              AllOf(HasSubstr("a.cltrace: File too large"), Not(HasSubstr("made no OpenCL call"))));
}

TEST_F(Mishaps, AWrongDeviceIsRefusedBeforeTheApplicationRuns) {
  for (const char* flag : {"--device", "--reference", "--compare"}) {
    const Result result = clrepro({"catch", flag, "nonesuch", "--", "touch", "ran"});
    EXPECT_EQ(result.code, 2);
    EXPECT_THAT(result.err, HasSubstr("nonesuch"));
  }
  EXPECT_FALSE(exists("ran"));
}

TEST_F(Mishaps, CatchNeedsNoStandardError) {
  use_twin_crashes();
  for (const std::string error : {"2>&-", "2> >(true)"}) {
    const Result result = shell("clrepro catch --json -- suite copy " + error);
    EXPECT_EQ(result.code, 0) << error;
    EXPECT_GT(result.number("/program/failures"), 0) << error;
  }
}

TEST_F(Mishaps, TheNextCommandRemovesWhatAKilledOneLeft) {
  const Result result = shell("mkdir tmp; export TMPDIR=$PWD/tmp; clrepro record -o a.cltrace -- " +
                              waiting_suite + " >/dev/null &\n" + find_processes + R"sh(
    clrepro record -o b.cltrace -- true; ls tmp | wc -l
    kill -9 $! $app $recorder; eventually "[ ! -e /proc/$recorder/exe ] && [ ! -e /proc/$!/exe ]"
    eventually 'clrepro record -o a.cltrace -- true; [ -z "$(ls tmp)" ]'; ls -A | grep -c clrepro-)sh");
  EXPECT_EQ(result.out, "1\n0\n");
}

TEST_F(Mishaps, AnUnfinishedSearchIsNotCalledAnonymized) {
  write_file(path("k.cl"), "/* secret */ kernel void run(global int *a) { a[1L << 40] = 1; }");
  shell("clrepro catch -o t.zip --anonymize --time-limit 0.01 -- run_source k.cl");
  EXPECT_EQ(run({"unzip", "-Z1", "t.zip"}).out, "report.html\nreport.md\n");
  const Result result = shell("clrepro minimize t.cltrace -o small.cltrace --anonymize --time-limit 0.01");
  EXPECT_THAT(result.err, HasSubstr("stopped before anonymizing"));
  EXPECT_FALSE(read_info(path("small.cltrace")).metadata.reduction.anonymized);
}

TEST(TimeBudgets, LeaveOutOnlyDataThatWouldTakeFarBeyondTheLimit) {
  constexpr std::uint64_t gigabytes = std::uint64_t{4} << 30;
  EXPECT_FALSE(TimeBudget(100).allows_writing(gigabytes));
  EXPECT_TRUE(TimeBudget(1000).allows_writing(gigabytes));
  EXPECT_TRUE(TimeBudget(std::nullopt).allows_writing(gigabytes));
  EXPECT_TRUE(TimeBudget(0).allows_writing(100 << 20));
}

TEST(Paths, AreCutWholeAndAlone) {
  EXPECT_EQ(Identity{}.redact("error: /srv/My Secret Work/k.cl:3: a / b"), "error: .../k.cl:3: a / b");
  EXPECT_EQ(Identity{}.redact("from /a/b.h to /c/d.h"), "from .../b.h to .../d.h");
  EXPECT_EQ(recorded_value("POCL_EXTRA_BUILD_FLAGS", "-DN=(1/2) -O0 -I /srv/My Work/inc -I\"/a b/c\" -g"),
            "-DN=(1/2) -O0 -I .../inc -I\".../c\" -g");
}

TEST_F(Mishaps, ATraceThatCannotRunIsNotCalledCutOff) {
  shell("clrepro record -o app.cltrace -- data_paths coarse_svm");
  const Result result = replay({"--device", "oclgrind"});
  EXPECT_EQ(result.code, 125);
  EXPECT_EQ(result.field("/outcome/kind"), "cannot-run");
}

TEST_F(Mishaps, CompareSaysWhatIsAsRecordedAndWhichDriversAreHidden) {
  const Result result = shell("clrepro record -- suite pass >/dev/null 2>&1; clrepro compare suite.cltrace");
  EXPECT_THAT(result.out, HasSubstr("ok; reads: 1 equal"));
  EXPECT_THAT(result.err, AllOf(HasSubstr("--device rusticl.icd"), Not(HasSubstr("pocl.icd"))));
  const std::string crash = source_file("traces/subbuffer_rect.cltrace");
  EXPECT_THAT(clrepro({"compare", crash}).out, HasSubstr("(the recorded failure)"));
  EXPECT_THAT(clrepro({"report", crash}).err, HasSubstr("--compare rusticl.icd"));
}

// The program does what Wine was seen to do, since Wine and its prefix are too large for these tests.
TEST_F(Mishaps, AProgramUnderWineHasItsNameAndItsCrash) {
  std::filesystem::copy_file(app("libmishaps.so"), path("ntdll.so"));
  environment["WINE_LIBRARY"] = path("ntdll.so");
  record({"bash", "-c", R"(exec -a 'Z:\my\app.exe' "$0" unhandled-exception)", app("suite")});
  EXPECT_EQ(recorded().metadata.application.name, "app.exe");
  EXPECT_EQ(recorded().metadata.outcome.signature.signal, SIGSEGV);
  EXPECT_EQ(recorded().metadata.outcome.site, Site::application);
  EXPECT_EQ(record({app("suite"), "handled-exception"}).code, 5);
  EXPECT_EQ(recorded().metadata.outcome.kind(), OutcomeKind::ok);
}

TEST_F(Mishaps, A32BitProgramIsNamedAsOne) {
  std::string program(0x100, '\0');
  program.replace(0, 2, "MZ").replace(0x3c, 1, "\x80").replace(0x80, 6, std::string("PE\0\0\x4c\1", 6));
  write_file(path("old.exe"), program);
  EXPECT_THAT(record({"true", "old.exe"}).err, HasSubstr("old.exe is a 32-bit program"));
}

TEST_F(Mishaps, ABuildCanBeInstalled) {
  const Result result = run({"cmake", "--install", built_file(""), "--prefix", path("usr")});
  ASSERT_EQ(result.code, 0) << result;
  EXPECT_EQ(run({path("usr/bin/clrepro"), "record", "--", app("suite"), "pass"}).code, 0);
  EXPECT_TRUE(exists("suite.cltrace"));
}

}  // namespace
}  // namespace clrepro::test
