// The one rule for outputs: no command loses anything of the user's.
#include "format/reader.h"
#include "script.h"

namespace clrepro::test {
namespace {

using testing::HasSubstr;

struct Outputs : Script {
  OutcomeKind kind_of(const std::string& trace) const {
    return read_info(path(trace)).metadata.outcome.kind();
  }
  const std::string crash = "'" + source_file("traces/subbuffer_rect.cltrace").string() + "'";
};

TEST_F(Outputs, APassingRunKeepsTheRecordingOfAFailure) {
  const Result again =
      shell("clrepro catch -o t.zip -- suite pass abort >&2; clrepro catch -o t.zip -- suite pass");
  EXPECT_THAT(again.err, HasSubstr("kept the earlier trace of a failure as t.earlier.cltrace"));
  EXPECT_EQ(kind_of("t.earlier.cltrace"), OutcomeKind::crash);
  EXPECT_EQ(kind_of("t.cltrace"), OutcomeKind::ok);
  shell(
      "clrepro catch -o t.zip --repeat 3 -- suite pass; clrepro record -o t.cltrace -- suite pass give-up; "
      "clrepro record -o t.cltrace -- suite pass");
  EXPECT_EQ(shell("LC_ALL=C ls -A").out, "t.cltrace\nt.earlier-2.cltrace\nt.earlier.cltrace\nt.zip\n");
  EXPECT_EQ(read_info(path("t.earlier-2.cltrace")).metadata.exit_code, 1);
}

TEST_F(Outputs, CatchKeepsWhatRecordWrote) {
  const Result result = shell(
      "clrepro record -- suite fill pass; cp suite.cltrace copy; clrepro catch -- suite pass; cmp copy "
      "suite.earlier.cltrace");
  EXPECT_EQ(result.code, 0) << result;
}

TEST_F(Outputs, EachUnfinishedRecordingIsKept) {
  shell(R"sh(for run in 1 2; do
    clrepro record -o t.cltrace -- suite pass; truncate -s -20 t.cltrace; cp t.cltrace copy$run
    clrepro catch -o t.zip -- suite pass; done)sh");
  EXPECT_EQ(shell("cmp copy1 t.unfinished.cltrace && cmp copy2 t.unfinished-2.cltrace").code, 0);
}

TEST_F(Outputs, AnInterruptedRunLeavesTheFinishedTicket) {
  const Result result = shell(R"sh(
    clrepro catch -o t.zip -- suite pass abort >&2; cp t.zip copy
    set -m; clrepro catch -o t.zip -- suite pass ready await </dev/null & eventually '[ -e ready ]'
    kill -INT $!; wait $!; cmp copy t.zip)sh");
  EXPECT_EQ(result.code, 0) << result;
  EXPECT_THAT(result.out, HasSubstr("Wrote t.interrupted.zip"));
}

TEST_F(Outputs, ANewTicketOrSmallCaseKeepsTheEarlierOne) {
  const Result result = shell(
      "clrepro record -o a.cltrace -- suite pass abort; cp a.cltrace copy.cltrace\n"
      "clrepro report --no-replay a.cltrace -o t.zip; cp t.zip copy.zip\n"
      "clrepro report --no-replay " +
      crash + " -o t.zip; clrepro minimize " + crash +
      " -o a.cltrace\n"
      "cmp copy.zip t.earlier.zip && cmp copy.cltrace a.earlier.cltrace");
  EXPECT_EQ(result.code, 0) << result;
}

TEST_F(Outputs, NoCommandReplacesAnotherKindOfFileALinkOrAReadOnlyFile) {
  shell(
      "clrepro record -o in.cltrace -- suite refused pass; echo mine >notes; cp in.cltrace locked; chmod a-w "
      "locked; ln -s notes link");
  const std::string before = shell("cksum notes locked; readlink link").out;
  for (const char* command :
       {"record -o $o -- touch ran", "catch -o $o -- touch ran", "minimize in.cltrace -o $o",
        "replay in.cltrace -o $o", "report in.cltrace -o $o", "mark in.cltrace --call 4 -o $o",
        "triage --junit $o -- touch ran"})
    for (const char* output : {"notes", "locked", "link"}) {
      const Result result = shell(std::string("o=") + output + "; clrepro " + command);
      EXPECT_EQ(result.code, 2) << command << ' ' << output;
      EXPECT_THAT(result.err, HasSubstr(output)) << command;
    }
  EXPECT_EQ(shell("cksum notes locked; readlink link").out, before);
  EXPECT_FALSE(exists("ran"));
}

TEST_F(Outputs, AnOutputIsNeverOneOfTheCommandsInputs) {
  std::filesystem::copy_file(app("suite"), path("app"));
  EXPECT_EQ(shell("clrepro record -o app -- ./app pass").code, 2);
  EXPECT_EQ(read_file(path("app")), read_file(app("suite")));
  EXPECT_EQ(shell("clrepro triage --known k --update --junit ./k -- suite pass").code, 2);
  EXPECT_EQ(shell("touch k; clrepro triage --known k --junit k -- suite pass").code, 2);
}

TEST_F(Outputs, ARunningRecordingAndAFileNamedLikeAJournalStay) {
  const Result result =
      shell("echo notes >w.cltrace.journal; clrepro minimize " + crash +
            " -o w.cltrace; echo $?\n"
            "clrepro record -o r.cltrace -- suite pass ready await >&2 & eventually '[ -e ready ]'\n"
            "for c in minimize replay 'mark --call 1'; do clrepro $c " +
            crash +
            " -o r.cltrace; echo $?; done\n"
            "touch go; wait; cat w.cltrace.journal");
  EXPECT_EQ(result.out, "2\n2\n2\n2\nnotes\n") << result;
}

TEST_F(Outputs, APrivateFileStaysPrivate) {
  const Result result = shell(R"sh(umask 022; exec 3>&1 >&2
    clrepro record -o t.cltrace -- suite pass; clrepro report t.cltrace -o t.zip >&2; chmod 600 t.*
    clrepro record -o t.cltrace -- sh -c 'suite pass; suite pass abort'; stat -c %a t.cltrace >&3
    clrepro catch --repeat 2 -o t.zip -- suite pass; clrepro report t.cltrace -o t.zip >&2; stat -c %a t.cltrace t.zip >&3)sh");
  EXPECT_EQ(result.out, "600\n600\n600\n");
}

TEST_F(Outputs, ExportReplacesOnlyWhatItWroteAndNobodyHasEdited) {
  shell("clrepro record -o h.cltrace -- " + haystack()[0] + " " + haystack()[1]);
  ASSERT_EQ(shell("clrepro export " + crash + " -o c && clrepro export h.cltrace -o c").code, 0);
  EXPECT_THAT(read_file(path("c/repro.c")), HasSubstr("clBuildProgram"));
  const std::string kernels = shell("cd c; ls kernels*.cl | head -1 | tr -d '\\n'").out;
  ASSERT_FALSE(kernels.empty());
  for (const std::string& setup :
       {std::string("cp -r c d; echo '// mine' >>d/repro.c"), "mkdir d; echo mine >d/" + kernels,
        std::string("mkdir d; echo mine >victim; ln -s ../victim d/repro.c"),
        std::string("mkdir d elsewhere; ln -s ../elsewhere d/data")}) {
    const std::string list = "find d/ victim elsewhere -type f -exec cksum {} + | sort";
    const std::string before = shell("rm -rf d; " + setup + "; " + list).out;
    EXPECT_EQ(shell("clrepro export h.cltrace -o d").code, 2) << setup;
    EXPECT_EQ(shell(list).out, before) << setup;
  }
}

}  // namespace
}  // namespace clrepro::test
