// clrepro-player: the only process that loads a driver. It plays the jobs that the runner sends it.
#include <fcntl.h>
#include <unistd.h>

#include "format/container.h"
#include "format/failure.h"
#include "guard/guard.h"
#include "replay/opencl/schedule.h"

namespace clrepro {
namespace {

/// Never destroyed unless it has ended cleanly: a driver's thread may still call back into it.
struct Performance {
  Performance(const Job& job, const Driver& driver, const std::shared_ptr<ChunkStore>& store,
              Progress& progress)
      : reader(job.trace, store),
        player(job, driver, reader.metadata(), store, progress),
        schedule(reader, player, job.threads) {}

  Reader reader;
  Player player;
  Schedule schedule;
};

/// Returns whether the process is fit for another job.
bool perform(const Job& job, const Driver& driver, Progress& progress) {
  const auto store = std::make_shared<ChunkStore>();
  for (const std::string& file : job.data) store->add(std::make_shared<const Container>(file, 0));
  std::filesystem::current_path(job.folder);
  static Performance* performance = nullptr;
  performance = new Performance(job, driver, store, progress);
  const bool crashed = performance->reader.metadata().outcome.kind() == OutcomeKind::crash;
  if (performance->player.needs_survey())
    for (Reader ahead(job.trace, store); auto step = ahead.next();)
      if (auto* call = std::get_if<Call>(&*step)) performance->player.survey(std::move(*call));

  const bool alone = performance->schedule.run();
  const bool finished = performance->player.finish();
  std::fflush(nullptr);
  if (job.warm && alone && finished) {
    performance->player.release_all();
    delete performance;
    return true;
  }
  send_note(player_line, Topic::done);
  if (crashed && finished) std::exit(0);  // it may have been in the driver's own exit handlers
  return false;
}

/// One runner's jobs are all guarded, or none is.
const Driver& guarded_driver(bool zones, Progress& progress) {
  auto* driver = new Driver;
  const auto on_hit = [](const guard::Hit& hit) {
    end_with(failure_of(hit.function, hit.launch, hit.kernel, {hit.argument, hit.offset}));
  };
  const auto on_unguarded = [](const std::string& sentence) {
    send_note(player_line, Topic::adapted, {sentence});
  };
  driver->cl = guard::install(driver->cl,
                              {zones, on_hit, on_unguarded, [&progress] { return current_call(progress); }});
  return *driver;
}

void serve() {
  for (const int descriptor : {player_line, player_progress}) ::fcntl(descriptor, F_SETFD, FD_CLOEXEC);
  Progress& progress = Progress::map(player_progress);
  send_note(player_line, Topic::hello, {std::to_string(::getpid())});
  while (const auto note = receive_note(player_line)) {
    const Job job = job_from(note->words);
    static const Driver& driver = guarded_driver(job.guard, progress);
    if (job.trace.empty()) {
      for (const LocalDevice& local : driver.devices)
        send_note(player_line, Topic::device, words_of(local.index, local.description));
      return send_note(player_line, Topic::done);
    }
    if (!perform(job, driver, progress)) return;
    send_note(player_line, Topic::done, {"warm"});
  }
}

}  // namespace
}  // namespace clrepro

int main() try {
  clrepro::serve();
  ::_exit(0);
} catch (...) {
  clrepro::end_with_exception();
}
