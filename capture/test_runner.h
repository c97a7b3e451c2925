// The test that a whole process belongs to, learnt from whoever started it.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "base/process.h"

namespace clrepro {

/// How a process was started.
struct Started {
  std::vector<std::string> command;
  std::vector<std::string> environment;  ///< NAME=value
  std::filesystem::path folder;
};

class TestRunner {
 public:
  /// Looks at the process and its ancestors, which must still run.
  explicit TestRunner(ProcessId process);

  /// The name that CTest has for it, or the one test that GoogleTest's filter admits. Empty if that is not
  /// certain. CTest's list of tests is kept in the folder `cache` for other processes, unless that is empty.
  std::string test_name(const std::filesystem::path& cache) const;

 private:
  std::string list_ctest_tests(const std::filesystem::path& cache) const;

  std::string filtered_;
  ProcessId ctest_ = 0;
  std::vector<std::string> ctest_command_;  ///< that lists the tests
  std::filesystem::path build_folder_;
  Started test_;  ///< CTest's own child
};

}  // namespace clrepro
