#include <fcntl.h>

#include <csignal>

#include "monitor/verdict.h"
#include "tests/support/session.h"

namespace clrepro {
namespace {

/// Judges the haystack from outside, with no recorder, as if its main thread were always in clFinish.
struct RealCrash : test::Session {
  Outcome watch(const std::string& needle) {
    const Descriptor nowhere = open_file("/dev/null", O_WRONLY);
    const Process process(
        {haystack(needle), environment, path(""), {{1, nowhere.get()}, {2, nowhere.get()}}, 8 << 20});
    return judge_ending(Watch(process.pid(), true).wait(Seconds(300)).value(),
                        {.open = {{7, FunctionId::clFinish, process.pid()}}});
  }
  Signature twice(const std::string& needle) {
    Signature first = watch(needle).signature;
    EXPECT_EQ(to_string(watch(needle).signature), to_string(first));
    return first;
  }
};

TEST_F(RealCrash, NamesTheKernelThatWritesWildly) {
  EXPECT_EQ(twice("wild_write.cl"),
            (Signature{.kind = OutcomeKind::crash, .signal = SIGSEGV, .kernel = "trigger"}));
}

TEST_F(RealCrash, TellsAKernelsStackOverflowFromAWildWrite) {
  // With a second worker, the overflow may land on its stack, and that one crash first.
  environment["POCL_MAX_PTHREAD_COUNT"] = "1";
  EXPECT_EQ(twice("private_array.cl").symptom, Symptom::stack_overflow);
}

TEST_F(RealCrash, PlacesACrashInsideTheCallInTheDriver) {
  EXPECT_THAT(twice("subbuffer_rect.c").module, testing::StartsWith("libpocl"));
}

TEST_F(RealCrash, ReadsTheCompilersAssertion) {
  EXPECT_THAT(twice("barrier_goto.cl").text, testing::StartsWith("Assertion"));
}

TEST_F(RealCrash, PlacesAPanicInRusticl) {
  use(test::Driver::rusticl);
  EXPECT_THAT(twice("printf_select.cl").module, testing::StartsWith("libRusticlOpenCL"));
}

}  // namespace
}  // namespace clrepro
