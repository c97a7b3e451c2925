// What a process of a test suite went through besides its ending: its tests, and the failures that they
// caught.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "format/outcome.h"

namespace clrepro {

/// From this call on the process runs this test; none if the name is empty.
struct TestStart {
  std::uint64_t call = 0;
  std::string name;
  bool operator==(const TestStart&) const = default;
};

/// A build error or a device error, whatever the application made of it.
struct CaughtFailure {
  Outcome outcome;  ///< without a call if that lies before a flight recorder's checkpoint
  std::string test;
  bool operator==(const CaughtFailure&) const = default;
};

struct Suite {
  std::string process_test;      ///< the test that the whole process belongs to, as CTest runs them
  std::vector<TestStart> tests;  ///< by call
  std::vector<CaughtFailure> caught;
  bool overflowed = false;  ///< there were more tests or errors than a trace lists
  bool operator==(const Suite&) const = default;
};

}  // namespace clrepro
