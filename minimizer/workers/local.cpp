#include <deque>

#include "base/files.h"
#include "format/quirks.h"
#include "format/reader.h"
#include "minimizer/workers/build_ahead.h"
#include "minimizer/workers/worker.h"
#include "tools/sandbox.h"

namespace clrepro {
namespace {

/// The last calls of a trace and the steps among them, as a trace file.
std::string last_calls(const std::filesystem::path& path, std::shared_ptr<ChunkStore> store,
                       std::uint64_t wanted) {
  Reader reader(path, std::move(store));
  std::deque<Step> steps;
  std::uint64_t calls = 0;
  while (auto step = reader.next()) {
    calls += std::holds_alternative<Call>(*step) ? 1 : 0;
    steps.push_back(std::move(*step));
    for (; calls > wanted; steps.pop_front()) calls -= std::holds_alternative<Call>(steps.front()) ? 1 : 0;
  }
  Trace tail{.metadata = reader.metadata(), .store = reader.store()};
  for (Step& step : steps) {
    // What came before the first call is cut away, and a callback's end must not stand alone.
    if (wanted == RunOptions::all_calls || std::holds_alternative<Readback>(step) ||
        (std::holds_alternative<Call>(step) && !std::get<Call>(step).open))
      tail.append(std::move(step));
  }
  save_trace(tail, path);
  return read_file(path);
}

}  // namespace

Run LocalWorker::run(const Candidate& candidate, const RunOptions& options, const Cancelled& cancelled) {
  if (!candidate.file.empty()) return run_file(candidate.file, options, cancelled);
  const std::filesystem::path file = folder_.path() / "candidate.cltrace";
  save_trace(candidate.trace, file, Writer::Chunks::only_in_memory);
  return run_file(file, options, cancelled);
}

/// Whatever comes of the builds, the replay will meet it again.
void LocalWorker::build_ahead(const std::filesystem::path& trace, const RunOptions& options,
                              const Cancelled& cancelled) {
  const std::filesystem::path builds = folder_.path() / "builds.cltrace";
  Reader reader(trace, Reader(data_).store());
  write_builds(reader, builds);
  runner_.run({.trace = builds, .data = {data_}},
              {.place = options.place, .warm = true, .keep_context = true}, cancelled);
}

Run LocalWorker::run_file(const std::filesystem::path& trace, RunOptions options,
                          const Cancelled& cancelled) try {
  options.place.environment.merge(private_caches(cache_));
  // A sandbox keeps no player warm, and does not show the cache.
  if (options.build_ahead && !is_sandboxed()) build_ahead(trace, options, cancelled);
  RunFiles files{.trace = trace, .data = {data_}};
  if (options.observe > 0) files.observed = folder_.path() / "observed.cltrace";
  Run run = runner_.run(files, options, cancelled);
  run.output.clear();  // nobody reads it, and it would swell the journal
  if (options.observe > 0) {
    if (run.outcome.kind() == OutcomeKind::ok)
      run.observed =
          last_calls(files.observed, Reader(trace, Reader(data_).store()).store(), options.observe);
    std::filesystem::remove(files.observed);
  }
  return run;
} catch (const Error& error) {
  return {.obstacle = error.what(), .exit_code = error.exit_code};
}

std::map<std::string, std::string> private_caches(const std::filesystem::path& folder) {
  std::map<std::string, std::string> environment;
  for (const Quirk& variable : quirks(QuirkKind::cache_variable))
    environment[std::string(variable.text)] = folder.string();
  return environment;
}

}  // namespace clrepro
