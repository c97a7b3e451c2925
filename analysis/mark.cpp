#include "analysis/mark.h"

#include <fmt/core.h>

#include "base/files.h"
#include "base/text.h"
#include "format/failure.h"
#include "format/outputs.h"
#include "format/reader.h"
#include "format/trace_marks.h"
#include "format/writer.h"
#include "model/state/callers.h"
#include "replay/check.h"

namespace clrepro {

Outcome mark_failure(const std::filesystem::path& trace, std::uint64_t number,
                     const std::filesystem::path& output) {
  Reader reader(trace);
  check_output(output, OutputKind::trace, {trace});
  ReplacingFile file(output);
  Writer writer(file.path(), reader.metadata());
  std::optional<Outcome> outcome;
  // A later crash would hide the error in a replay that the error no longer stops.
  while (const auto step = outcome ? std::nullopt : reader.next()) {
    writer.write(*step, *reader.store());
    const auto* call = std::get_if<Call>(&*step);
    if (!call || call->index != number) continue;
    if (!call->failed())
      throw Error(fmt::format("call {} ({}) returned no error; `clrepro info` lists calls that did",
                              with_commas(call->index), call->row().name));
    if (call->open) writer.write(CallEnd{call->thread}, *reader.store());
    const Outcome& recorded = reader.metadata().outcome;
    outcome = failure_of(call->function, call->index, *call->status,
                         recorded.call == number ? recorded.detail : "");
    for (const CaughtFailure& caught : reader.metadata().suite.caught)
      if (caught.outcome.call == number) outcome = caught.outcome;
    if (const CallSite site = reader.metadata().call_site(call->site); !site.empty())
      outcome->caller = site.front();
  }
  if (!outcome) throw Error(fmt::format("{} has no call {}", trace.string(), with_commas(number)));
  Metadata metadata = reader.metadata();
  metadata.outcome = *outcome;
  std::erase_if(metadata.errors, [&](const FailedCall& error) { return error.call > outcome->call; });
  std::erase_if(metadata.suite.caught,
                [&](const CaughtFailure& caught) { return caught.outcome.call > number; });
  writer.finish(metadata);
  commit_output(file);
  return *outcome;
}

std::optional<std::uint64_t> abandoned_build(const std::filesystem::path& trace) {
  Reader reader(trace);
  std::optional<std::uint64_t> build;
  if (reader.metadata().totals.launches > 0 || reader.metadata().errors.empty()) return build;
  while (const auto step = reader.next())
    if (const auto* call = std::get_if<Call>(&*step); call && call->row().trait == Trait::build)
      build = call->failed() ? std::optional(call->index) : std::nullopt;
  return build;
}

void mark_finding(const std::filesystem::path& trace, Metadata& metadata) {
  const OutcomeKind kind = metadata.outcome.kind();
  if (kind != OutcomeKind::ok && kind != OutcomeKind::out_of_bounds) return;
  Trace checked = load_trace(trace);
  auto outcome = check_recording(checked);
  if (!outcome) return;
  find_caller(*outcome, checked);
  metadata.outcome = checked.metadata.outcome = *outcome;
  save_trace(checked, trace);
  mark_trace(trace, TraceMark::own);
}

}  // namespace clrepro
