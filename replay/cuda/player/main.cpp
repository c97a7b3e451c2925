// clrepro-cuda-player: the only process that loads NVIDIA's driver. It plays one job, since a kernel that
// dies takes the process's context with it.
#include <cstdio>
#include <cstdlib>

#include "format/container.h"
#include "format/reader.h"
#include "replay/cuda/player/player.h"
#include "replay/launch.h"

namespace clrepro::cuda {
namespace {

void play(const PlayerJob& job, Progress& progress) {
  const auto store = std::make_shared<ChunkStore>();
  for (const auto& file : job.files.data) store->add(std::make_shared<const Container>(file, 0));
  std::filesystem::current_path(job.folder);
  Reservations reservations;
  for (Reader ahead(job.files.trace, store); const auto step = ahead.next();)
    if (const auto* call = std::get_if<Call>(&*step)) reservations.see(*call);
  Reader reader(job.files.trace, store);
  Player player(job, reader.metadata(), reservations, store, progress);
  while (const auto step = reader.next()) player.play(*step);
  player.finish();
}

/// The job meets any obstacle again, and reports it.
void load_driver_early() try { open_driver(); } catch (const Obstacle&) {
  return;
}

void serve() {
  Progress& progress = join_runner();
  const std::optional<PlayerJob> job = receive_job();
  if (!job) return;
  if (job->files.trace.empty())
    for (const ListedDevice& gpu : list_gpus(open_driver())) send_note(gpu);
  else
    play(*job, progress);
  std::fflush(nullptr);
  send_note(notes::Done{});
}

}  // namespace
}  // namespace clrepro::cuda

int main(int argc, char** argv) try {
  if (argc > 1 && std::string_view(argv[1]) == clrepro::cuda::load_driver_first)
    clrepro::cuda::load_driver_early();
  clrepro::cuda::serve();
  std::_Exit(0);
} catch (...) {
  clrepro::end_with_exception();
}
