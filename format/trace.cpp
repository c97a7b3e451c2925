#include "format/trace.h"

#include <fmt/core.h>

#include "base/memory_limit.h"
#include "base/process.h"
#include "format/container.h"
#include "format/limits.h"
#include "format/reader.h"

namespace clrepro {
namespace {

std::uint64_t size_in_memory(const Step& step) {
  std::uint64_t size = sizeof step;
  for_each_value(step, [&](const Value& value) {
    size += sizeof value + value.text().size() +
            (value.is<Blob>() ? value.get<Blob>()->chunks.size() * sizeof(ChunkId) : 0);
  });
  return size;
}

/// A trace that was cut down should not name the parts of the application that it has lost.
Metadata with_used_call_sites(const Trace& trace) {
  Metadata metadata = trace.metadata;
  if (metadata.call_sites.empty()) return metadata;
  std::vector<CallSite> sites;
  for (const auto& step : trace.steps) {
    const auto* call = std::get_if<Call>(step.get());
    if (!call || call->site == 0 || call->site > metadata.call_sites.size()) continue;
    if (call->site > sites.size()) sites.resize(call->site);
    if (sites[call->site - 1].empty()) sites[call->site - 1] = metadata.call_site(call->site);
  }
  metadata.call_sites = std::move(sites);
  return metadata;
}

}  // namespace

// The sizes leave out what the allocator adds, which can be as much again, and the commands' own tables.
std::uint64_t loadable_size() { return std::min<std::uint64_t>(max_loaded_size, memory_limit().bytes / 3); }

Trace load_trace(const std::filesystem::path& path, const std::vector<std::filesystem::path>& data) {
  Trace trace;
  for (const auto& file : data) trace.store->add(std::make_shared<const Container>(file, 0));
  Reader reader(path, trace.store);
  const std::uint64_t limit = loadable_size();
  std::uint64_t size = 0;
  while (auto step = reader.next()) {
    size += size_in_memory(*step);
    if (size > limit)
      throw TraceTooLarge(
          fmt::format("{} has too many calls to work on in {}; {}record less with --keep", path.string(),
                      limit == max_loaded_size ? "any amount of memory" : to_string(memory_limit()),
                      limit == max_loaded_size ? "" : "raise that limit, or "));
    trace.append(std::move(*step));
  }
  if (!reader.damage().empty()) warn(reader.damage() + "; using what comes before");
  trace.metadata = reader.metadata();
  return trace;
}

void save_trace(const Trace& trace, const std::filesystem::path& path, Writer::Chunks which) {
  ReplacingFile file(path);
  const Metadata metadata = with_used_call_sites(trace);
  Writer writer(file.path(), metadata);
  for (const auto& step : trace.steps) writer.write(*step, *trace.store, which);
  writer.finish(metadata);
  file.commit();
}

Totals count(const Trace& trace) {
  Totals totals;
  for (const auto& step : trace.steps) tally(*step, totals);
  return totals;
}

}  // namespace clrepro
