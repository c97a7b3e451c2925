// Which test the application is running: the one that CLREPRO_TEST, pytest or GoogleTest names.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>

#include "capture/ring.h"

namespace clrepro::layer {

/// pytest adds to a test's name what it is doing with the test.
inline std::string_view without_phase(std::string_view name) {
  for (const std::string_view phase : {" (setup)", " (call)", " (teardown)"})
    if (name.ends_with(phase)) return name.substr(0, name.size() - phase.size());
  return name;
}

class CurrentTest {
 public:
  explicit CurrentTest(const GoogleTestFunctions& functions) : functions_(functions) {}

  /// GoogleTest's description of its test, or zero; nothing if it cannot be asked just now. It takes
  /// GoogleTest's lock, so do not hold the recording's.
  std::optional<std::uint64_t> ask_google_test() const;
  /// Whether the name has changed. While it has not, this costs a few loads.
  bool update(std::optional<std::uint64_t> answer);
  /// Empty outside a test.
  const std::string& name() const { return name_; }

 private:
  bool environment_is_unchanged() const;
  void read_environment();

  const GoogleTestFunctions functions_;
  std::uint64_t google_test_ = 0;
  // The environment as it was last read. Setting a variable changes its own entry, or the last one.
  char* const* entries_ = nullptr;
  std::size_t count_ = 0;
  const char* last_entry_ = nullptr;
  std::array<std::pair<std::size_t, const char*>, 2> watched_{};  ///< by position; null if not set
  std::string from_environment_;
  std::string name_;
};

}  // namespace clrepro::layer
