// A stranger's trace is confined by default, and the user's own is not.
#include "script.h"

namespace clrepro::test {
namespace {

using testing::HasSubstr;
using testing::Not;

struct Sandbox : Script {
  /// As another user would, whose marks are not ours.
  void record_as_stranger(const std::string& application) const {
    shell("XDG_STATE_HOME=$PWD/theirs clrepro record -o theirs.cltrace -- " + application);
  }
  /// A `bwrap` that fails as it does in most containers.
  const std::string without_sandbox =
      "mkdir -p bin; printf '#!/bin/sh\\necho no namespaces >&2; exit 1' >bin/bwrap; chmod +x bin/bwrap; "
      "PATH=$PWD/bin:$PATH; ";
  /// The kernel builds only where the user's files can be read.
  void write_kernel_that_reads_a_secret() const {
    write_file(path("secret.h"), "#error swordfish\n");
    write_file(path("k.cl"), "#define NAME(x) #x\n#define FILE(x) NAME(x)\n#if __has_include(\"" +
                                 path("secret.h").string() +
                                 "\")\n#error swordfish_is_readable\n#endif\nkernel void run(global int* x) "
                                 "{ x[1L << 40] = 1; }\n");
  }
};

TEST_F(Sandbox, NoCommandAndNoToolSeesTheUsersFilesForAStrangersTrace) {
  write_kernel_that_reads_a_secret();
  std::filesystem::rename(path("secret.h"), path("later.h"));
  record_as_stranger("run_source k.cl");
  std::filesystem::rename(path("later.h"), path("secret.h"));
  ASSERT_THAT(shell("clrepro replay theirs.cltrace --no-sandbox").out, HasSubstr("swordfish_is_readable"));
  for (const char* command :
       {"replay theirs.cltrace", "compare theirs.cltrace", "explain theirs.cltrace",
        "inspect theirs.cltrace --call 9", "diff --memory theirs.cltrace theirs.cltrace",
        "minimize theirs.cltrace --time-limit 1",
        "minimize theirs.cltrace --time-limit 1 --on env -o r.cltrace",
        "triage --time-limit 0.1 theirs.cltrace"}) {
    const Result result = shell(std::string("clrepro ") + command);
    EXPECT_THAT(result.out + result.err, Not(HasSubstr("swordfish"))) << command;
    EXPECT_THAT(result.out + result.err, HasSubstr("SIGSEGV")) << command;
  }
  const Result ticket = shell("clrepro report --json theirs.cltrace");
  EXPECT_EQ(ticket.field("/verdict"), "application") << ticket;
  EXPECT_EQ(ticket.field("/complete"), "true");
  EXPECT_GT(ticket.number("/replays/failures"), 0);
  EXPECT_GT(ticket.number("/program/failures"), 0);
  EXPECT_GT(shell("no_ptrace clrepro report --json theirs.cltrace").number("/program/runs"), 0);
}

TEST_F(Sandbox, TheUsersOwnTraceAndWhatIsMadeFromItRunAsTheyAre) {
  const Result result = shell(without_sandbox + R"sh(
    clrepro record -o a.cltrace -- suite pass; clrepro replay a.cltrace -o b.cltrace && clrepro report b.cltrace -o t.zip &&
    clrepro replay t.zip && unzip t.zip && clrepro replay trace.cltrace && gzip <a.cltrace | clrepro replay -)sh");
  EXPECT_EQ(result.code, 0) << result;
  EXPECT_THAT(result.err, Not(HasSubstr("sandbox")));
}

TEST_F(Sandbox, NeitherAnEditNorACommandMakesAStrangersTraceTheUsersOwn) {
  record({app("suite"), "fill", "pass"});
  Trace edited = recorded();
  edited.steps.pop_back();
  save_trace(edited, path("app.cltrace"));
  EXPECT_THAT(replay().err, HasSubstr("runs in a sandbox"));
  record_as_stranger("suite pass");
  EXPECT_THAT(
      shell("clrepro replay --no-sandbox theirs.cltrace -o again.cltrace; clrepro replay again.cltrace").err,
      HasSubstr("runs in a sandbox"));
}

TEST_F(Sandbox, WithoutOneACpuDeviceNeedsAYes) {
  record_as_stranger("suite pass abort");
  const Result refused = shell(without_sandbox + "clrepro replay theirs.cltrace");
  EXPECT_EQ(refused.code, 125);
  EXPECT_THAT(refused.err, testing::AllOf(HasSubstr("no namespaces"), HasSubstr("--yes")));
  const Result ticket = shell(without_sandbox + "clrepro report --json theirs.cltrace");
  EXPECT_EQ(ticket.number("/replays/runs") + ticket.number("/program/runs"), 0);
  EXPECT_EQ(shell(without_sandbox + "clrepro replay theirs.cltrace --yes").code, 0);
  EXPECT_EQ(shell(without_sandbox + "clrepro replay theirs.cltrace --device oclgrind").code, 0);
  EXPECT_EQ(shell(without_sandbox + "clrepro replay theirs.cltrace --sandbox --yes").code, 2);
  EXPECT_EQ(shell(without_sandbox + "echo y | script -qec 'clrepro replay theirs.cltrace' /dev/null").code,
            0);
  EXPECT_EQ(shell(without_sandbox + "echo n | script -qec 'clrepro replay theirs.cltrace' /dev/null").code,
            125);
  EXPECT_EQ(shell("clrepro replay theirs.cltrace --gdb").code, 125);
}

}  // namespace
}  // namespace clrepro::test
