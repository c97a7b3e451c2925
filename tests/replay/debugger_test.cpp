#include "tests/support/session.h"

namespace clrepro::test {
namespace {

using testing::HasSubstr;
struct Debugger : Session {};

TEST_F(Debugger, StopsBeforeTheCallInEachRun) {
  record({app("numbers"), "integers"});
  write_file(path("commands"), "run\ncontinue\nquit\n");
  const Result result = run(
      {"sh", "-c", "\"$0\" replay app.cltrace --gdb --break 3 <commands 2>&1", built_file("bin/clrepro")});
  const std::string stop = "stopping before call 3, clCreateCommandQueue";
  EXPECT_NE(result.out.find(stop), result.out.rfind(stop)) << result;
  EXPECT_THAT(result.out, HasSubstr("exited normally"));
  EXPECT_THAT(replay({"--gdb", "--break", "999"}).err, HasSubstr("there is no call 999"));
  EXPECT_THAT(replay({"--break", "3"}).err, HasSubstr("needs --gdb"));
}

}  // namespace
}  // namespace clrepro::test
