#include "workflow/triage/junit.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"

namespace clrepro {
namespace {

/// One line, for an attribute or an element.
std::string xml_text(std::string_view text) {
  std::string escaped;
  for (const char letter : printable(text)) {
    const bool is_markup = std::string_view("&<>\"'").find(letter) != std::string_view::npos;
    escaped += is_markup ? fmt::format("&#{};", static_cast<int>(letter)) : std::string(1, letter);
  }
  return escaped;
}

std::string test_case(std::string_view name, std::string_view inside) {
  return fmt::format("    <testcase classname=\"clrepro\" name=\"{}\">{}</testcase>\n", xml_text(name),
                     inside);
}

std::string failure_case(const FailureGroup& failure) {
  const Outcome& outcome = failure.sightings.front().outcome;
  std::string lines = xml_text(summarize(outcome)) + "\n";
  lines += fmt::format("seen {}\n", counted(failure.sightings.size(), "time", "times"));
  if (!failure.ticket.empty()) lines += fmt::format("ticket: {}\n", xml_text(failure.ticket.string()));
  for (const std::string& test : failure.tests) lines += fmt::format("test: {}\n", xml_text(test));
  return test_case(fmt::format("{} {}", failure.name.id, failure.name.signature),
                   !failure.is_new()
                       ? fmt::format("<skipped message=\"known\"/><system-out>{}</system-out>", lines)
                       : fmt::format("<failure type=\"{}\" message=\"{}\">{}</failure>",
                                     name_of(outcome.kind()), xml_text(failure.name.signature), lines));
}

}  // namespace

std::string junit_xml(const Triage& triage) {
  std::string cases;
  for (const FailureGroup& failure : triage.failures) cases += failure_case(failure);
  for (const SkippedTrace& skipped : triage.unreadable)
    cases +=
        test_case(skipped.trace.string(), fmt::format("<error message=\"{}\"/>", xml_text(skipped.reason)));
  for (const SkippedTrace& skipped : triage.undecided)
    cases +=
        test_case(skipped.trace.string(), fmt::format("<skipped message=\"{}\"/>", xml_text(skipped.reason)));
  const std::size_t count = triage.failures.size() + triage.unreadable.size() + triage.undecided.size();
  // Some servers take a report without a test for a broken one.
  if (count == 0) cases = test_case("no failure in " + counted(triage.traces, "trace", "traces"), "");
  const std::size_t fresh = triage.new_failures();
  return fmt::format(
      "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites>\n"
      "  <testsuite name=\"clrepro\" tests=\"{}\" failures=\"{}\" errors=\"{}\" skipped=\"{}\">\n{}"
      "  </testsuite>\n</testsuites>\n",
      std::max<std::size_t>(count, 1), fresh, triage.unreadable.size(),
      triage.failures.size() - fresh + triage.undecided.size(), cases);
}

}  // namespace clrepro
