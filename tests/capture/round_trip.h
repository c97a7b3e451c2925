// The check that most capture tests share.
#pragma once

#include "tests/support/session.h"

namespace clrepro::test {

class RoundTrip : public Session {
 protected:
  /// The application prints the same when it is recorded.
  Result expect_unchanged(const std::vector<std::string>& application,
                          const std::vector<std::string>& flags = {}) const {
    const Result bare = run(application);
    Result recorded = record(application, flags);
    EXPECT_EQ(bare.code, 0) << bare;
    EXPECT_EQ(recorded.code, bare.code) << recorded;
    EXPECT_EQ(recorded.out, bare.out);
    return recorded;
  }

  /// The replay reads back what the application did.
  Result expect_faithful(const std::vector<std::string>& flags = {}) const {
    Result replayed = replay(flags);
    EXPECT_EQ(replayed.field("/outcome/kind"), "ok") << replayed;
    EXPECT_NE(replayed.field("/reads_checked"), "0");
    EXPECT_EQ(replayed.field("/mismatches"), "0") << replayed;
    return replayed;
  }
};

}  // namespace clrepro::test
