// What each strictness lets differ, and when repeating ends.
#include "replay/same_failure.h"

#include <gtest/gtest.h>

#include <csignal>

#include "replay/repeat.h"

namespace clrepro::test {
namespace {

TEST(SameFailure, EachStrictnessLetsMoreDiffer) {
  const Outcome wanted{.signature = {.kind = OutcomeKind::crash,
                                     .signal = SIGSEGV,
                                     .function = "clFinish",
                                     .module = "libdriver.so.2",
                                     .place = "0x10"},
                       .site = Site::driver_thread};
  Outcome seen = wanted;
  EXPECT_TRUE(same_failure(wanted, seen, Strictness::exact));
  seen.signature.module = "libdriver.so.3";
  EXPECT_FALSE(same_failure(wanted, seen, Strictness::exact));
  EXPECT_TRUE(same_failure(wanted, seen, Strictness::portable));
  seen.signature.function = "clFlush";
  EXPECT_FALSE(same_failure(wanted, seen, Strictness::portable));
  EXPECT_TRUE(same_failure(wanted, seen, Strictness::standalone_program));
  seen.signature.module = "libother.so";
  EXPECT_FALSE(same_failure(wanted, seen, Strictness::standalone_program));
  EXPECT_TRUE(same_failure(wanted, seen, Strictness::smaller_trace));
  seen.signature.signal = SIGABRT;
  EXPECT_FALSE(same_failure(wanted, seen, Strictness::smaller_trace));
}

TEST(SameFailure, NeedsTheSymptom) {
  const Outcome plain{.signature = {.kind = OutcomeKind::crash, .signal = SIGSEGV}};
  Outcome overflow = plain;
  overflow.signature.symptom = Symptom::stack_overflow;
  EXPECT_FALSE(same_failure(overflow, plain, Strictness::smaller_trace));
  EXPECT_EQ(to_string(overflow.signature), "crash SIGSEGV (stack overflow)");
}

TEST(Repeat, EndsWithTheFirstLimitThatIsReached) {
  const auto every_third = [](Rate so_far) { return Rate::of_one(so_far.runs % 3 == 2); };
  EXPECT_EQ(repeat({.runs = 5, .failures = 2}, every_third), (Rate{5, 1}));
  EXPECT_EQ(repeat({.runs = 9, .failures = 2}, every_third), (Rate{6, 2}));
  EXPECT_EQ(repeat({.enough = [](Rate rate, Seconds) { return rate.runs == 4; }}, every_third), (Rate{4, 1}));
  EXPECT_EQ(repeat({.cancelled = [] { return true; }}, every_third), Rate());
  EXPECT_EQ(repeat({}, [](Rate) { return std::nullopt; }), Rate());
}

}  // namespace
}  // namespace clrepro::test
