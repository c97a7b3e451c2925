#include "tests/support/session.h"

namespace clrepro::test {
namespace {

using testing::HasSubstr;
struct NotFinite : Session {};

TEST_F(NotFinite, NamesTheLaunchAndTheElementThatNumPyGives) {
  record({app("numbers"), "diffusion"});
  const Result numpy = run({"/usr/bin/python3", "-W", "ignore", "-c",
                            "import numpy as n\n"
                            "f, steps = n.zeros((24, 32), n.float32), 0\n"
                            "f[12, 9] = 1\n"
                            "while n.isfinite(f).all():\n"
                            "  c, steps = f[1:-1, 1:-1], steps + 1\n"
                            "  c += 2 * (f[1:-1, :-2] + f[1:-1, 2:] + f[:-2, 1:-1] + f[2:, 1:-1] - 4 * c)\n"
                            "print([steps, int(n.flatnonzero(~n.isfinite(f))[0])])"});
  const Result launches = clrepro({"dump", "app.cltrace", "--function", "clEnqueueNDRangeKernel", "--json"});
  const Result result = replay({"--nan"});
  EXPECT_EQ(result.code, 1);
  EXPECT_EQ(result.field("/outcome/kind"), "not-finite") << result;
  EXPECT_EQ(result.field("/outcome/launch"),
            launches.field("/calls/" + std::to_string(numpy.number("/0") - 1) + "/index"));
  EXPECT_EQ(result.field("/outcome/argument"), "1");
  EXPECT_EQ(result.number("/outcome/element"), numpy.number("/1"));
  EXPECT_EQ(result.number("/outcome/offset"), 4 * numpy.number("/1"));
  EXPECT_EQ(replay().code, 0);
}

TEST_F(NotFinite, IsFoundAndExportedInEachSortOfMemory) {
  for (const std::string scenario : {"halves", "doubles", "poisoned", "shared", "image"}) {
    record({app("numbers"), scenario});
    const Result result = replay({"--nan", "-o", "bad.cltrace"});
    EXPECT_EQ(result.field("/outcome/argument"), "1") << scenario << result;
    EXPECT_EQ(result.field("/outcome/element"), "2") << scenario;
    ASSERT_EQ(clrepro({"export", "bad.cltrace", "-o", "."}).code, 0);
    const Result program = run({"sh", "-c", "cc -Wall -Werror repro.c -lOpenCL && ./a.out"});
    EXPECT_EQ(program.code, 1) << scenario;
    EXPECT_EQ(program.err, "not-finite: element 2 is not finite\n") << scenario;
  }
}

TEST_F(NotFinite, GivenInfinitiesUnwrittenMemoryAndIntegersDoNotCount) {
  for (const std::string scenario : {"given_infinity", "integers", "unwritten"}) {
    record({app("numbers"), scenario});
    EXPECT_EQ(replay({"--nan"}).field("/outcome/kind"), "ok") << scenario;
  }
  EXPECT_THAT(replay({"--nan"}).field("/unchecked/0"), HasSubstr("nothing had written its argument 0"));
}

TEST_F(NotFinite, ShrinksToOneLaunchAndATicket) {
  const Result result =
      clrepro({"catch", "--nan", "-o", "ticket.zip", "--json", "--", app("numbers"), "squares"});
  ASSERT_EQ(result.code, 0) << result;
  EXPECT_EQ(result.field("/outcome/kind"), "not-finite");
  EXPECT_EQ(result.field("/after/launches"), "1");
  EXPECT_GT(result.number("/program/failures"), 0);
  EXPECT_EQ(result.field("/verdict"), "application");
  EXPECT_EQ(result.field("/findings/0/kind"), "not-finite");
  EXPECT_EQ(clrepro({"replay", "ticket.zip", "--json"}).field("/same_as_recorded"), "true");
}

}  // namespace
}  // namespace clrepro::test
