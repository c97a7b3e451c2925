// A test whose steps are a shell script.
#pragma once

#include "tests/support/session.h"

namespace clrepro::test {

struct Script : Session {
  /// The script finds clrepro and the test programs by their names. `eventually CONDITION` waits for one.
  Result shell(const std::string& script) const {
    return run({"bash", "-c",
                "PATH=$0:$1:$PATH; eventually() { until eval \"$1\"; do sleep 0.02; done; }\n" + script,
                built_file("bin"), built_file("apps")});
  }
  bool exists(const std::string& name) const { return std::filesystem::exists(path(name)); }
  /// On this driver the step `copy` of tests/apps/suite.c crashes: in one place after `fill`, else in
  /// another.
  void use_twin_crashes() {
    use(Driver::faulty);
    environment["FAULT"] = "twins";
  }
};

}  // namespace clrepro::test
