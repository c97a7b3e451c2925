#include "capture/recorder/suite_log.h"

#include <utility>

#include "format/failure.h"

namespace clrepro {
namespace {

// Together they stay well within a frame.
constexpr std::size_t most_tests = 32768;
constexpr std::size_t longest_test_name = 400;
constexpr std::size_t most_caught = 4096;
constexpr std::size_t longest_log = 2048;

}  // namespace

void SuiteLog::see_test(std::uint64_t call, std::string_view name) {
  cancelled_ = false;
  diagnostics_.clear();
  test_ = name.substr(0, longest_test_name);
  // The last entry is kept for no test, so that later calls are not taken for an earlier test's.
  const bool is_full = suite_.tests.size() + 1 >= most_tests;
  suite_.overflowed |= is_full;
  if (suite_.tests.size() < most_tests) suite_.tests.push_back({call, is_full ? "" : test_});
}

void SuiteLog::see_return(const Function& row, std::uint64_t call, std::int32_t status, bool waited) {
  if (status == 0) {
    launched_ |= row.trait == Trait::launch;
    if (waited) device_is_lost_ = false;
    return;
  }
  if (row.trait == Trait::query) return;
  Outcome failure = failure_of(row.id, call, status, std::exchange(remark_, {}));
  const std::string& diagnostic = failure.signature.text;
  const bool is_news = failure.kind() == OutcomeKind::build_error
                           ? diagnostic.empty() || diagnostics_.insert(diagnostic).second
                           : launched_ && !cancelled_ && reports_device_failure(row.api, status, waited) &&
                                 !std::exchange(device_is_lost_, true);
  if (!is_news) return;
  failure.detail = failure.detail.substr(0, longest_log);
  if (suite_.caught.size() < most_caught)
    suite_.caught.push_back({std::move(failure), test_});
  else
    suite_.overflowed = true;
}

}  // namespace clrepro
