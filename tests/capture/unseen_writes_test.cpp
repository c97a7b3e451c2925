// Host writes to memory that the driver uses in place are found by the list of written pages, and without it.
#include <sstream>

#include "tests/support/session.h"

namespace clrepro::test {
namespace {

struct UnseenWrites : Session, ::testing::WithParamInterface<const char*> {};

TEST_P(UnseenWrites, AreAllInTheTrace) {
  environment["CLREPRO_COMPARE_MEMORY"] = GetParam();
  std::istringstream names(run({app("unseen_writes")}).out);
  int scenarios = 0;
  for (std::string name; names >> name; ++scenarios) {
    const Result recorded = record({app("unseen_writes"), name});
    EXPECT_EQ(recorded.out, run({app("unseen_writes"), name}).out) << name;
    const Result replayed = replay();
    EXPECT_GE(replayed.number("/reads/equal"), 3) << name;
    EXPECT_EQ(replayed.field("/reads/equal"), replayed.field("/reads_checked")) << name;
    EXPECT_EQ(replayed.field("/gaps"), "[]") << name;
  }
  EXPECT_EQ(scenarios, 8);
}

INSTANTIATE_TEST_SUITE_P(CompareMemory, UnseenWrites, ::testing::Values("0", "1"));

}  // namespace
}  // namespace clrepro::test
