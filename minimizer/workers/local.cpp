#include <deque>

#include "base/files.h"
#include "format/reader.h"
#include "minimizer/workers/builder.h"
#include "minimizer/workers/worker.h"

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
    if (wanted == WorkerJob::all_calls || std::holds_alternative<Readback>(step) ||
        (std::holds_alternative<Call>(step) && !std::get<Call>(step).open))
      tail.append(std::move(step));
  }
  save_trace(tail, path);
  return read_file(path);
}

}  // namespace

struct LocalWorker::State {
  struct Player {
    explicit Player(ReplayOptions options) : runner(std::move(options)) {}
    Runner runner;
    bool used = false;
  };

  Player& player_for(const WorkerJob& job) {
    ReplayOptions chosen = options;
    chosen.threads = job.threads;
    if (job.on_reference) chosen.device = options.reference;
    if (job.on_reference || job.observe > 0) chosen.reference.clear();
    if (job.observe > 0) chosen.guard = false;
    return players.try_emplace({job.threads, job.on_reference, job.observe > 0}, std::move(chosen))
        .first->second;
  }

  ReplayOptions options;
  std::filesystem::path data;
  ScratchFolder folder;
  std::optional<Builder> builder;
  std::map<std::tuple<bool, bool, bool>, Player> players;
};

LocalWorker::LocalWorker(ReplayOptions options, std::filesystem::path data,
                         const std::filesystem::path& cache)
    : state_(std::make_unique<State>()) {
  options.environment.merge(private_caches(cache));
  state_->options = std::move(options);
  state_->data = std::move(data);
}

LocalWorker::~LocalWorker() = default;

Reply LocalWorker::run(const Subject& subject, const WorkerJob& job, const Cancelled& cancelled) {
  if (!subject.file.empty()) return run_file(subject.file, job, cancelled);
  const std::filesystem::path file = state_->folder.path() / "candidate.cltrace";
  save_trace(subject.trace, file, Writer::Chunks::only_in_memory);
  return run_file(file, job, cancelled);
}

Reply LocalWorker::run_file(const std::filesystem::path& trace, const WorkerJob& job,
                            const Cancelled& cancelled) try {
  State::Player& player = state_->player_for(job);
  RunRequest request{.trace = trace,
                     .data = {state_->data},
                     .timeout = job.timeout,
                     .warm = job.warm,
                     .finish_each = job.finish_each,
                     .cancelled = cancelled};
  if (job.build_ahead)
    (state_->builder ? *state_->builder : state_->builder.emplace(state_->options)).build(request);
  if (job.observe > 0) request.observed = state_->folder.path() / "observed.cltrace";
  Run run = player.runner.run(request);
  Reply reply{.outcome = std::move(run.outcome),
              .device = std::move(run.device),
              .obstacle = std::move(run.obstacle),
              .exit_code = exit_cannot_run,
              .fresh = !job.warm || !player.used,
              .seconds = run.seconds,
              .longest_wait = run.longest_wait};
  player.used = reply.outcome.kind() != OutcomeKind::crash && reply.outcome.kind() != OutcomeKind::hang;
  if (job.observe > 0 && reply.outcome.kind() == OutcomeKind::ok)
    reply.observed =
        last_calls(request.observed, Reader(trace, Reader(state_->data).store()).store(), job.observe);
  if (job.observe > 0) std::filesystem::remove(request.observed);
  return reply;
} catch (const Error& error) {
  return {.obstacle = error.what(), .exit_code = error.exit_code};
}

std::map<std::string, std::string> private_caches(const std::filesystem::path& folder) {
  std::map<std::string, std::string> environment;
  for (const char* name : {"XDG_CACHE_HOME", "POCL_CACHE_DIR", "MESA_SHADER_CACHE_DIR", "CUDA_CACHE_PATH",
                           "NEO_CACHE_DIR", "cl_cache_dir", "AMD_COMGR_CACHE_DIR"})
    environment[name] = folder.string();
  return environment;
}

}  // namespace clrepro
