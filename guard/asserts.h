// Finds the line that a failed CLREPRO_ASSERT prints. A kernel's printf is the one way out of a kernel that
// every driver has, and it ends in the process's standard output.
#pragma once

#include <string>

namespace clrepro::guard {

bool asserts_are_watched();

/// While any Listener lives, standard output goes to a file in memory; `check` passes it on.
class Listener {
 public:
  Listener();
  Listener(const Listener&) = delete;
  Listener& operator=(const Listener&) = delete;
  ~Listener();

  /// Aborts, as `assert` does, if a failure has been printed.
  static void check(const std::string& kernel);
};

}  // namespace clrepro::guard
