#include "script.h"

namespace clrepro::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

struct TriageCommand : Script {
  Result triage(const std::string& arguments) const {
    return shell("clrepro triage --json --no-replay " + arguments);
  }
};

TEST_F(TriageCommand, WritesOneTicketForEachDistinctCrashWithItsTests) {
  use_twin_crashes();
  const Result result = shell(
      "clrepro triage --json -o out --compare pocl.icd -- sh -c 'suite t.py::ok pass t.py::a copy & suite "
      "t.py::b copy & suite t.py::c fill copy & suite pass; wait'");
  ASSERT_EQ(result.code, 1) << result;
  EXPECT_EQ(result.field("/failures/0/tests"), R"(["t.py::a","t.py::b"])");
  EXPECT_EQ(result.field("/failures/0/count"), "2");
  EXPECT_EQ(result.field("/failures/1/tests"), R"(["t.py::c"])");
  EXPECT_EQ(shell("ls out | wc -l; ls out/traces | wc -l").out, "3\n3\n");
  const std::string ticket = result.field("/failures/0/ticket");
  EXPECT_THAT(run({"unzip", "-p", ticket, "report.md"}).out, HasSubstr("t.py::a, t.py::b"));
  EXPECT_EQ(clrepro({"replay", ticket}).code, 1);
  EXPECT_EQ(triage(ticket).field("/failures/0/id"), result.field("/failures/0/id"));
}

TEST_F(TriageCommand, FailsOnlyForWhatTheKnownListLacks) {
  use_twin_crashes();
  const std::string head = "\xef\xbb\xbf# caf\xe9\r\n0123456789ab fixed long ago";
  write_file(path("known list"), head);
  const Result first = triage("--known 'known list' --update -- suite copy");
  EXPECT_EQ(first.code, 1) << first;
  EXPECT_EQ(read_file(path("known list")), head + "\r\n" + first.field("/failures/0/id") + "  " +
                                               first.field("/failures/0/signature") + "\r\n");

  const Result second = triage("--known 'known list' -- suite pass copy");
  EXPECT_EQ(second.code, 0) << second;
  EXPECT_EQ(second.field("/failures/0/known"), "true");
  EXPECT_EQ(second.field("/failures/0/ticket"), "null");
  EXPECT_THAT(second.err, Not(HasSubstr("warning")));
  EXPECT_EQ(triage("--known 'known list' -- suite fill copy").code, 1);
}

TEST_F(TriageCommand, TellsTheCausesOfOneAssertionApartInAnyBuildOfAStrippedDriver) {
  write_file(path("k.cl"), "");
  environment["SOURCE"] = source_file("tests/apps/libasserting.c");
  const Result recorded = shell(R"sh(
    for build in PLAIN PADDING; do
      mkdir $build && cc -O1 -s -shared -fPIC -D$build "$SOURCE" -o $build/libdriver.so || exit
      for cause in LOOPS ATOMICS; do
        OCL_ICD_VENDORS=$PWD/$build/libdriver.so clrepro record -o $build/$cause.cltrace -- run_source k.cl -D$cause
      done
    done)sh");
  ASSERT_NE(clrepro({"info", "PLAIN/LOOPS.cltrace", "--json"}).field("/outcome/signature"),
            clrepro({"info", "PADDING/LOOPS.cltrace", "--json"}).field("/outcome/signature"))
      << recorded;
  const Result result = triage("PLAIN PADDING");
  EXPECT_THAT((std::vector{result.field("/failures/0/traces"), result.field("/failures/1/traces")}),
              testing::UnorderedElementsAre(R"(["PADDING/LOOPS.cltrace","PLAIN/LOOPS.cltrace"])",
                                            R"(["PADDING/ATOMICS.cltrace","PLAIN/ATOMICS.cltrace"])"));
}

TEST_F(TriageCommand, KeepsMatchingTheIdsThatUsersHaveInTheirLists) {
  write_file(path("known"), "9cda81b07899  crash SIGSEGV in kernel trigger\n");
  const Result result = triage("--known known '" + source_file("traces/wild_write.cltrace").string() + "'");
  EXPECT_THAT(result.field("/failures/0/signature"), testing::StartsWith("crash SIGSEGV in kernel trigger"));
  EXPECT_EQ(result.field("/failures/0/known"), "true");
  EXPECT_EQ(result.code, 0);
}

TEST_F(TriageCommand, TellsKernelsOfOneNameApartButNotTheirComments) {
  write_file(path("a.cl"), "kernel void run(global int* x) { x[1L << 40] = 1; }");
  write_file(path("a2.cl"),
             "\xef\xbb\xbf// caf\xe9\r\nint other(void) { return 1; }\r\nkernel void run(global int *x)\r\n{ "
             "x[1L<<40]=1; }\r\n");
  write_file(path("b.cl"), "kernel void run(global int* x) { x[0] = x[1L << 41]; }");
  shell("for k in a a2 b; do clrepro record -o $k.cltrace -- run_source $k.cl; done");
  const Result all = triage("a.cltrace a2.cltrace b.cltrace");
  EXPECT_EQ(all.field("/failures/0/traces"), R"(["a.cltrace","a2.cltrace"])");
  EXPECT_EQ(all.field("/failures/1/traces"), R"(["b.cltrace"])");
  shell("clrepro minimize a.cltrace -o small.cltrace");
  EXPECT_EQ(triage("small.cltrace").field("/failures/0/id"), all.field("/failures/0/id"));

  // Release 0.2.0 gave both this id.
  write_file(path("known"), "538d1eefb8c2\n");
  EXPECT_EQ(triage("--known known --update a.cltrace").code, 0);
  EXPECT_EQ(triage("--known known a2.cltrace").code, 0);
  EXPECT_EQ(triage("--known known b.cltrace").code, 1);
}

TEST_F(TriageCommand, WithoutPtraceANewCrashIsNew) {
  use_twin_crashes();
  const auto without_ptrace = [&](const std::string& arguments) {
    return shell("no_ptrace clrepro triage --no-replay --known known " + arguments);
  };
  // Release 0.2.0 gave this id to every SIGSEGV without a stack.
  write_file(path("known"), "c1f58aa3e19f\n");
  const Result first = without_ptrace("--update -- suite a copy");
  EXPECT_EQ(first.code, 1);
  EXPECT_THAT(first.err, HasSubstr("so it matches none"));
  EXPECT_EQ(without_ptrace("-- suite b pass a copy").code, 0);
  EXPECT_EQ(without_ptrace("-- suite a fill copy").code, 1);
  EXPECT_EQ(without_ptrace("-- innocent many_uploads").code, 1);
}

TEST_F(TriageCommand, CountsAHangThatTheTestRunnerKills) {
  write_file(path("k.cl"), "kernel void run(volatile global int* x) { while (*x == 0) {} }");
  const Result result = triage("--junit out.xml -- sh -c 'timeout -s KILL 3 run_source k.cl; true'");
  EXPECT_EQ(result.code, 1) << result;
  EXPECT_EQ(result.field("/failures/0/kind"), "hang");
  EXPECT_THAT(read_file(path("out.xml")), HasSubstr("failures=\"1\""));
  const std::string killed =
      "suite pass ready await & until [ -e ready ]; do sleep 0.02; done; rm ready; kill $!; wait";
  EXPECT_EQ(triage("--known known --update -- sh -c '" + killed + "; exit 8'").code, 1);
  EXPECT_EQ(triage("--known known -- sh -c '" + killed + "; exit 8'").code, 0);
  EXPECT_EQ(triage("--known known -- sh -c 'export CLREPRO_TEST=other; " + killed + "; exit 8'").code, 1);
  EXPECT_EQ(triage("-- sh -c '" + killed + "; exit 0'").code, 0);
}

TEST_F(TriageCommand, NamesTheEncodingOfAListThatItCannotRead) {
  write_file(path("known"), std::string("\xff\xfe#\0\r\0\n\0", 8));
  EXPECT_THAT(triage("--known known --update -- suite pass abort").err, HasSubstr("UTF-16"));
  EXPECT_EQ(std::filesystem::file_size(path("known")), 8);
}

TEST_F(TriageCommand, SetsTheFilesOfAnEarlierRunAside) {
  const std::string id = triage("-o out --junit out.xml -- suite pass abort").field("/failures/0/id");
  EXPECT_EQ(triage("-o out --junit out.xml -- false").code, 2);
  EXPECT_EQ(shell("find out -type f | sort").out,
            "out/earlier/1/" + id + ".zip\nout/earlier/1/traces/suite.cltrace\n");
  EXPECT_EQ(read_file(path("out.xml")), "");
  EXPECT_EQ(triage("-o out .").field("/traces"), "0");
}

TEST_F(TriageCommand, CountsErrorsThatATestCaught) {
  use(Driver::faulty);
  environment["FAULT"] = "lost";
  const Result result = triage("-- suite a bad-build bad-build b refused pass c bad-build d trigger");
  EXPECT_EQ(result.field("/failures/0/tests"), R"(["a","c"])");
  EXPECT_THAT(result.field("/failures/0/signature"), HasSubstr("undeclared identifier 'missing'"));
  EXPECT_EQ(result.field("/failures/1/tests"), R"(["d"])");
  EXPECT_EQ(result.field("/failures/1/signature"),
            "api-error (a fault on the device) after kernel trigger (code 75a0a9f7)");
  EXPECT_THAT(result.field("/failures/2"), testing::StartsWith("no "));
  EXPECT_EQ(clrepro({"replay", result.field("/failures/0/ticket"), "--json"}).field("/outcome/kind"),
            "build-error");
}

TEST_F(TriageCommand, NamesTheTestsOfGoogleTestAndCTest) {
  EXPECT_EQ(triage("-- google_suite").field("/failures/0/tests"), R"(["Kernels.First","Kernels.Third"])");
  use_twin_crashes();
  const std::string suite = "\"" + app("suite").string() + "\"";
  write_file(path("CTestTestfile.cmake"),
             "add_test(fine " + suite + " pass)\nadd_test([=[it copies]=] " + suite + " copy)\n");
  EXPECT_EQ(triage("-- ctest -j2").field("/failures/0/tests"), R"(["it copies"])");
}

TEST_F(TriageCommand, EndsOnlyTheProcessThatHangs) {
  const Result result = triage("--timeout 1 -- sh -c 'suite a pass await; suite b pass ready'");
  EXPECT_EQ(result.field("/failures/0/kind"), "hang");
  EXPECT_TRUE(exists("ready"));
}

TEST_F(TriageCommand, LooksForSilentBugsOnRequest) {
  EXPECT_EQ(triage("--check -- suite a pass b overrun").field("/failures/0/tests"), R"(["b"])");
  shell("clrepro record -o app.cltrace -- suite a pass b nan c pass");
  EXPECT_EQ(triage("app.cltrace").code, 0);
  const Result nan = shell("clrepro triage --json --nan --time-limit 0.1 --compare pocl.icd app.cltrace");
  EXPECT_EQ(nan.field("/failures/0/tests"), R"(["b"])");
  EXPECT_EQ(clrepro({"info", nan.field("/failures/0/ticket"), "--json"}).field("/outcome/kind"),
            "not-finite");
}

TEST_F(TriageCommand, GoesOnPastAnUnreadableTraceAndKeepsNamesAsTextInJUnit) {
  use_twin_crashes();
  const Result result = shell(R"sh(
    mkdir 'my tréces'; echo junk >'my tréces/a.cltrace'
    clrepro record -o 'my tréces/b.cltrace' -- suite $'t[<a href="x">&\x01\xe9\xed\xa0\x80]]>' copy 2>/dev/null
    clrepro triage --no-replay --junit out.xml 'my tréces')sh");
  EXPECT_EQ(result.code, 1);
  EXPECT_THAT(result.err, HasSubstr("my tréces/a.cltrace is not a clrepro trace"));
  EXPECT_THAT(result.out, HasSubstr("1 distinct failure in 1 trace: 1 new, 0 known; 1 unreadable"));
  EXPECT_THAT(
      shell(R"(python3 -c 'import xml.etree.ElementTree as t; s = t.parse("out.xml").find("testsuite")
print(s.get("failures"), s.get("errors"), s.find("testcase/failure").text)')")
          .out,
      AllOf(testing::StartsWith("1 1 crash"), HasSubstr(R"(test: t[<a href="x">&\x01\xe9\xed\xa0\x80]]>)")));
}

TEST_F(TriageCommand, DoesNotPassASuiteThatNeverRan) {
  EXPECT_EQ(triage("-- false").code, 2);
  EXPECT_EQ(triage("absent.cltrace").code, 2);
  EXPECT_EQ(triage("").code, 2);
  EXPECT_EQ(triage("-- suite pass").code, 0);
  EXPECT_FALSE(exists("triage"));
}

}  // namespace
}  // namespace clrepro::test
