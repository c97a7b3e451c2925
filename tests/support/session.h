// Runs the built clrepro, and other programs, as a user would: in a folder of their own, on a real driver.
#pragma once

#include <gmock/gmock.h>

#include <map>
#include <string>
#include <vector>

#include "base/files.h"
#include "format/trace.h"
#include "tests/support/paths.h"

namespace clrepro::test {

struct Result {
  int code = 0;  ///< as a shell gives it: 128 + signal for a death
  std::string out;
  std::string err;

  /// A field of the JSON object in `out`, as text: `field("/outcome/kind")` is "crash", `field("/runs")` "3".
  std::string field(const std::string& pointer) const;
  long number(const std::string& pointer) const { return std::stol(field(pointer)); }
};
std::ostream& operator<<(std::ostream& stream, const Result& result);

enum class Driver { pocl, rusticl, clover, oclgrind, faulty, all, none };

/// Starts on PoCL, with a haystack of 12 rounds. Driver caches are shared by all tests, in the build folder.
class Session : public ::testing::Test {
 protected:
  Session();

  void use(Driver driver);
  std::filesystem::path path(const std::string& name) const { return folder_.path() / name; }

  Result run(const std::vector<std::string>& argv) const;
  Result clrepro(std::vector<std::string> arguments) const;
  /// `clrepro record -o app.cltrace FLAGS -- APPLICATION`.
  Result record(const std::vector<std::string>& application, std::vector<std::string> flags = {}) const;
  /// `clrepro replay app.cltrace --json FLAGS`.
  Result replay(std::vector<std::string> flags = {}) const;
  Trace recorded() const { return load_trace(path("app.cltrace")); }

  /// The command line of the haystack with a case of tests/apps/cases buried in it, as in "wild_write.cl".
  static std::vector<std::string> haystack(const std::string& needle = "");

  std::map<std::string, std::optional<std::string>> environment;

 private:
  ScratchFolder folder_;
};

}  // namespace clrepro::test
