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

TEST_F(TriageCommand, KeepsTheIdsThatUsersHaveInTheirLists) {
  const Result result = triage("'" + source_file("traces/wild_write.cltrace").string() + "'");
  EXPECT_EQ(result.field("/failures/0/signature"), "crash SIGSEGV in kernel trigger");
  EXPECT_EQ(result.field("/failures/0/id"), "9cda81b07899");
}

TEST_F(TriageCommand, CountsErrorsThatATestCaught) {
  use(Driver::faulty);
  environment["FAULT"] = "lost";
  const Result result = triage("-- suite a bad-build bad-build b refused pass c bad-build d trigger");
  EXPECT_EQ(result.field("/failures/0/tests"), R"(["a","c"])");
  EXPECT_THAT(result.field("/failures/0/signature"), HasSubstr("undeclared identifier 'missing'"));
  EXPECT_EQ(result.field("/failures/1/tests"), R"(["d"])");
  EXPECT_EQ(result.field("/failures/1/signature"), "api-error (a fault on the device) after kernel trigger");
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
