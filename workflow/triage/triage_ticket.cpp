#include "workflow/triage/triage_ticket.h"

#include <fmt/format.h>

#include <algorithm>

#include "analysis/mark.h"
#include "base/memory_limit.h"
#include "base/text.h"
#include "format/reader.h"

namespace clrepro {
namespace {

namespace fs = std::filesystem;

/// A trace whose outcome is the sighting's: its own, or `copy`. Throws Error.
fs::path isolate_failure(const Sighting& seen, const fs::path& copy) {
  if (const Reader whole(seen.trace); !whole.damage().empty()) throw Error(whole.damage());
  if (seen.source == Sighting::Source::ending) return seen.trace;
  if (seen.source == Sighting::Source::caught && seen.outcome.call) {
    mark_failure(seen.trace, *seen.outcome.call, copy);
    return copy;
  }
  Trace trace = load_trace(seen.trace);
  trace.metadata.outcome = seen.outcome;
  save_trace(trace, copy);
  return copy;
}

fs::path isolate_best(const FailureGroup& group, const fs::path& copy) {
  for (const Sighting& seen : group.sightings) try {
      return isolate_failure(seen, copy);
    } catch (const Error& error) {
      if (&seen == &group.sightings.back()) throw;
      warn(error.what());
    }
  throw Error("the failure was never seen");
}

std::string where_seen(const FailureGroup& group, bool anonymous) {
  constexpr std::size_t most_tests = 40;
  std::string sentence = fmt::format("This is failure {} of a triage, which saw it {}", group.name.id,
                                     counted(group.sightings.size(), "time", "times"));
  if (group.tests.empty() || anonymous) return sentence;
  std::vector<std::string> tests(group.tests.begin(), group.tests.end());
  tests.resize(std::min(tests.size(), most_tests));
  return fmt::format("{}, in {}: {}{}", sentence, counted(group.tests.size(), "test", "tests"),
                     fmt::join(tests, ", "), group.tests.size() > most_tests ? ", ..." : "");
}

}  // namespace

Ticket ticket_for_group(const FailureGroup& group, MinimizeOptions minimize, TicketOptions options,
                        const std::function<MinimizeResult(const MinimizeOptions&)>& run_minimizer) {
  const ScratchFolder scratch;
  minimize.input = isolate_best(group, scratch.path() / "failure.cltrace");
  minimize.output = scratch.path() / "small.cltrace";
  minimize.keep_others = false;
  options.caveats.push_back(where_seen(group, options.anonymous));
  if (options.why_not_run.empty() && !options.cancelled()) try {
      options.original = explain_original(minimize.input, options);
      const MinimizeResult result = run_minimizer(minimize);

      if (!result.finished)
        options.caveats.emplace_back(
            "Minimizing was stopped early; this is the smallest trace found until then");
    } catch (const std::exception& exception) {
      options.caveats.push_back(fmt::format("Minimizing failed: {}", message_for(exception)));
    }
  Ticket ticket = gather_ticket(
      load_for_ticket(fs::exists(minimize.output) ? minimize.output : minimize.input, options), options);
  if (!group.tests.empty() && !options.anonymous)
    ticket.leaks.emplace_back("the names of the tests that fail");
  return ticket;
}

}  // namespace clrepro
