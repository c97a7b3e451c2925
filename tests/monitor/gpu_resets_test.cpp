#include "monitor/gpu_resets.h"

#include <gtest/gtest.h>

#include "base/files.h"

namespace clrepro {
namespace {

struct GpuResets : testing::Test {
  /// Whether a run that ends so had to wait for its turn.
  bool waits_before(OutcomeKind ending, Seconds longest_wait = {}) const {
    bool has_waited = false;
    ResetPermit permit(
        ResetLimit{5, Seconds(60), Seconds(2)}, [&] { return has_waited = true; }, folder.path());
    permit.note_ending({.signature = {.kind = ending}}, longest_wait);
    return has_waited;
  }
  ScratchFolder folder;
};

TEST_F(GpuResets, RunsThatEndWellNeverWait) {
  for (int run = 0; run < 20; ++run) EXPECT_FALSE(waits_before(OutcomeKind::ok));
}

TEST_F(GpuResets, TheFourthPossibleResetWaitsUntilTheEarlierOnesAreOld) {
  EXPECT_FALSE(waits_before(OutcomeKind::hang));
  EXPECT_FALSE(waits_before(OutcomeKind::crash));
  EXPECT_FALSE(waits_before(OutcomeKind::ok, Seconds(3)));
  EXPECT_TRUE(waits_before(OutcomeKind::ok));
  for (const auto& entry : std::filesystem::directory_iterator(folder.path()))
    std::filesystem::last_write_time(entry, entry.last_write_time() - std::chrono::seconds(63));
  EXPECT_FALSE(waits_before(OutcomeKind::hang));
}

}  // namespace
}  // namespace clrepro
