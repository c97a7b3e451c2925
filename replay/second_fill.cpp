#include "replay/second_fill.h"

#include <algorithm>

namespace clrepro {

namespace {

/// A hang, or a failure that may freeze the machine, is too dear to meet again.
bool is_cheap_to_repeat(OutcomeKind kind, const RunFiles& files) {
  const bool ends_at_once = kind == OutcomeKind::crash || kind == OutcomeKind::api_error ||
                            kind == OutcomeKind::build_error || kind == OutcomeKind::out_of_bounds;
  return kind == OutcomeKind::ok || (ends_at_once && files.sync_log.empty());
}

}  // namespace

void drop_unwritten_reads(Played& first, const RunFiles& files, const RunOptions& options,
                          const std::function<Played(const RunFiles&, const RunOptions&)>& play) {
  if (first.mismatches.empty() || !is_cheap_to_repeat(first.run.outcome.kind(), files)) return;
  Played second = play({.trace = files.trace, .data = files.data},
                       {.device = options.device,
                        .timeout = options.timeout,
                        .threads = options.threads,
                        .sandbox = options.sandbox,
                        .environment = options.environment,
                        .verify = true,
                        .fill = static_cast<std::uint8_t>(options.fill ^ 0xA5)});
  if (second.run.reads.checked < first.run.reads.checked) return;
  std::erase_if(first.mismatches, [&](const auto& read) {
    const std::set<DifferingChunk>& again = second.mismatches[read.first];
    return std::ranges::none_of(read.second,
                                [&](const DifferingChunk& chunk) { return again.contains(chunk); });
  });
}

}  // namespace clrepro
