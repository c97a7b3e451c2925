// Keeps the tests of a process, and the build errors and device errors that came in them.
#pragma once

#include <set>
#include <string>
#include <string_view>

#include "format/api/function.h"
#include "format/suite.h"

namespace clrepro {

class SuiteLog {
 public:
  void see_test(std::uint64_t call, std::string_view name);
  /// These three are as in ErrorLog.
  void see_return(const Function& row, std::uint64_t call, std::int32_t status, bool waited);
  void see_remark(std::string_view text) { remark_ = text; }
  void see_cancellation() { cancelled_ = true; }

  const Suite& suite() const { return suite_; }

 private:
  Suite suite_;
  std::string remark_;
  bool launched_ = false;
  bool device_is_lost_ = false;  ///< every wait fails for one cause, until one succeeds
  // Of the test that is running.
  std::string test_;
  bool cancelled_ = false;
  std::set<std::string> diagnostics_;
};

}  // namespace clrepro
