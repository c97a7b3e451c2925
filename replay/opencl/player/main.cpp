// clrepro-player: the only process that loads a driver. It plays the jobs that the runner sends it.
#include <cstdio>
#include <cstdlib>

#include "format/container.h"
#include "format/failure.h"
#include "guard/opencl/table.h"
#include "replay/opencl/player/schedule.h"

namespace clrepro {
namespace {

/// Never destroyed unless it has ended cleanly: a driver's thread may still call back into it.
struct Playback {
  Playback(const PlayerJob& job, const Driver& driver, const std::shared_ptr<ChunkStore>& store,
           Progress& progress)
      : reader(job.files.trace, store),
        player(job, driver, reader.metadata(), store, progress),
        schedule(reader, player, job.options.threads) {}

  Reader reader;
  Player player;
  Schedule schedule;
};

/// Returns whether the process is fit for another job.
bool play(const PlayerJob& job, const Driver& driver, Progress& progress) {
  const auto store = std::make_shared<ChunkStore>();
  for (const auto& file : job.files.data) store->add(std::make_shared<const Container>(file, 0));
  std::filesystem::current_path(job.folder);
  static Playback* playback = nullptr;
  playback = new Playback(job, driver, store, progress);
  const bool crashed = playback->reader.metadata().outcome.kind() == OutcomeKind::crash;
  if (playback->player.needs_check())
    for (Reader ahead(job.files.trace, store); auto step = ahead.next();)
      if (auto* call = std::get_if<Call>(&*step)) playback->player.check_ahead(std::move(*call));

  const bool alone = playback->schedule.run();
  const bool finished = playback->player.finish();
  std::fflush(nullptr);
  if (job.options.warm && alone && finished) {
    playback->player.release_all();
    delete playback;
    return true;
  }
  send_note(notes::Done{});
  if (crashed && finished) std::exit(0);  // it may have been in the driver's own exit handlers
  return false;
}

/// One player's jobs are all guarded, or none is.
const Driver& guarded_driver(bool zones, Progress& progress) {
  auto* driver = new Driver;
  const auto on_hit = [](const guard::Hit& hit) {
    end_with(failure_of(hit.function, hit.launch, hit.kernel, {hit.argument, hit.offset}));
  };
  const auto on_unguarded = [](const std::string& sentence) { send_note(notes::Adapted{sentence}); };
  driver->cl = guard::install(driver->cl,
                              {zones, on_hit, on_unguarded, [&progress] { return current_call(progress); }});
  return *driver;
}

void serve() {
  Progress& progress = join_runner();
  while (const std::optional<PlayerJob> received = receive_job()) {
    const PlayerJob& job = *received;
    static const Driver& driver = guarded_driver(job.options.guard, progress);
    if (job.files.trace.empty()) {
      for (const LocalDevice& local : driver.devices) send_note(ListedDevice{local.index, local.description});
      return send_note(notes::Done{});
    }
    if (!play(job, driver, progress)) return;
    send_note(notes::Done{.warm = true});
  }
}

}  // namespace
}  // namespace clrepro

int main() try {
  clrepro::serve();
  std::_Exit(0);
} catch (...) {
  clrepro::end_with_exception();
}
