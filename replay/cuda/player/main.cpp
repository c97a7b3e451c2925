// clrepro-cuda-player: the only process that loads NVIDIA's driver. It plays the jobs that the runner sends
// it, until one fails: a kernel that dies takes the process's context with it.
#include <cstdio>
#include <cstdlib>

#include "format/container.h"
#include "format/reader.h"
#include "replay/cuda/player/player.h"

namespace clrepro::cuda {
namespace {

/// Returns whether the process is fit for another job.
bool play(const PlayerJob& job, Progress& progress) {
  const auto store = std::make_shared<ChunkStore>();
  for (const auto& file : job.files.data) store->add(std::make_shared<const Container>(file, 0));
  std::filesystem::current_path(job.folder);
  Reservations reservations;
  std::map<ObjectId, std::uint64_t> last_commands;
  for (Reader ahead(job.files.trace, store); const auto step = ahead.next();)
    if (const auto* call = std::get_if<Call>(&*step)) {
      reservations.see(*call);
      if (call->row().is_command()) last_commands[call->find(Role::queue).id()] = call->index;
    }
  Reader reader(job.files.trace, store);
  Player player(job, reader.metadata(), reservations, store, progress);
  player.step_through_last_launches(last_commands);
  while (const auto step = reader.next()) player.play(*step);
  player.finish();
  std::fflush(nullptr);
  // compute-sanitizer gives its verdict when the process ends.
  return job.options.warm && job.options.sanitizer == Sanitizer::none && job.files.observed.empty() &&
         player.release_all();
}

/// The job meets any obstacle again, and reports it.
void load_driver_early() try { open_driver(); } catch (const Obstacle&) {
  return;
}

void serve() {
  Progress& progress = join_runner();
  while (const std::optional<PlayerJob> job = receive_job()) {
    if (job->files.trace.empty()) {
      for (const ListedDevice& gpu : list_gpus(open_driver())) send_note(gpu);
      return send_note(notes::Done{});
    }
    const bool is_fit = play(*job, progress);
    send_note(notes::Done{.warm = is_fit});
    if (!is_fit) return;
  }
}

}  // namespace
}  // namespace clrepro::cuda

int main(int argc, char** argv) try {
  if (argc > 1 && std::string_view(argv[1]) == clrepro::load_driver_first) clrepro::cuda::load_driver_early();
  clrepro::cuda::serve();
  std::_Exit(0);
} catch (...) {
  clrepro::end_with_exception();
}
