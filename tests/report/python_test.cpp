// repro.py: a script that fails as the application did, with no other file and without clrepro.
#include "tests/support/session.h"

namespace clrepro::test {
namespace {

using testing::HasSubstr;
using testing::Not;

struct PythonScript : Session {
  Result caught(std::vector<std::string> command) const {
    command.insert(command.end(),
                   {"-o", "t.zip", "--", "/usr/bin/python3", source_file("tests/apps/sparse_product.py")});
    return clrepro(command);
  }
  std::string entry(const std::string& name) const { return run({"unzip", "-p", "t.zip", name}).out; }
};

TEST_F(PythonScript, ATicketOfPyopenclHasAShortOneThatCrashes) {
  const Result result = caught({"catch"});
  EXPECT_THAT(result.out, HasSubstr("repro.py reproduces the failure in 5 of 5 runs.")) << result;
  EXPECT_THAT(result.out, HasSubstr("sparse_product.py:11 | tile[get_local_id(0)] = "));
  const std::string script = entry("repro.py");
  EXPECT_THAT(script, HasSubstr("] = 2147483647\n"));
  EXPECT_LE(std::ranges::count(script, '\n'), 50);
  EXPECT_THAT(entry("report.md"), HasSubstr(script));
  // A second run loads the kernel from pyopencl's cache of binaries.
  record({"/usr/bin/python3", source_file("tests/apps/sparse_product.py")});
  std::filesystem::copy(source_file("tests/apps/sparse_product.py"), path("sparse_product.py"));
  EXPECT_THAT(clrepro({"explain", "app.cltrace"}).out, HasSubstr("sparse_product.py:11 | "));
  write_file(path("repro.py"), script);
  EXPECT_EQ(run({"/usr/bin/python3", "repro.py"}).code, 139);
}

TEST_F(PythonScript, KeepsTextAsTextAndSaysWhyATraceHasNone) {
  write_file(path("k.cl"),
             "\xEF\xBB\xBFkernel void run(global int* x) { /* \"\"\" \xE9 \\n */\r\n x[0] = '\\\\'; }");
  record({app("run_source"), "k.cl"});
  const Result whole = clrepro({"export", "app.cltrace", "--python", "-o", "p"});
  EXPECT_EQ(whole.code, 2);
  EXPECT_THAT(whole.err, HasSubstr("argument 0 (`x`) holds more than 16 numbers that are not zero"));

  Trace trace = recorded();
  for (auto& step : trace.steps)
    if (const Call* call = std::get_if<Call>(step.get()); call && call->meaning() == Meaning::make_buffer) {
      Call empty = *call;
      empty.replace(Role::pointer, Null{});
      step = std::make_shared<const Step>(empty);
    }
  save_trace(trace, path("zeros.cltrace"));
  ASSERT_EQ(clrepro({"export", "zeros.cltrace", "--python", "-o", "p"}).code, 0);
  const Result ran = run({"/usr/bin/python3", "p/repro.py"});
  EXPECT_EQ(ran.code, 0) << ran;
}

TEST_F(PythonScript, IsAnonymizedWithTheRest) {
  ASSERT_EQ(caught({"catch", "--anonymize"}).code, 0);
  EXPECT_THAT(entry("repro.py"), testing::AllOf(HasSubstr("import pyopencl"), Not(HasSubstr("secret")),
                                                Not(HasSubstr("column"))));
}

}  // namespace
}  // namespace clrepro::test
