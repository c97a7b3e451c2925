#include "replay/player_support.h"

#include <fcntl.h>
#include <fmt/core.h>

#include <csignal>
#include <cstdlib>

#include "base/libraries.h"
#include "base/memory_limit.h"
#include "base/signals.h"

namespace clrepro {
namespace {

/// The slot of the calling thread.
Progress::Place& own_place(Progress& progress) {
  static std::atomic<std::size_t> threads;
  static thread_local const std::size_t slot = threads++;
  return progress.open[slot == 0 ? 0 : 1 + slot % (progress.open.size() - 1)];
}

[[noreturn]] void leave_process() {
  std::fflush(nullptr);
  std::_Exit(0);
}

}  // namespace

void end_with(const Outcome& outcome) {
  std::fflush(nullptr);
  send_note(outcome);
  leave_process();
}

void end_with_exception() {
  try {
    throw;
  } catch (const Obstacle& obstacle) {
    send_note(notes::CannotRun{obstacle.reason, obstacle.is_chance});
  } catch (const std::exception& exception) {
    const auto* error = dynamic_cast<const Error*>(&exception);
    send_note(notes::Thrown{message_for(exception), error ? error->exit_code : 2});
  }
  leave_process();
}

// A trap needs no symbols, and is there again in each run.
void stop_in_debugger(const Call& call) {
  fmt::print(stderr, "clrepro: stopping before call {}, {}\n", call.index, call.row().name);
  std::raise(signals::trap);
}

SyncLog::SyncLog(std::filesystem::path file) : file_(std::move(file)) {
  if (file_.empty()) return;
  descriptor_ = open_file(file_, O_WRONLY | O_CREAT | O_TRUNC);
  sync_to_disk(file_.parent_path());
}

void SyncLog::add(const Call& launch, std::string_view kernel) const {
  write_all(descriptor_.get(), fmt::format("call {}: {} {}\n", launch.index, launch.row().name, kernel),
            file_.string());
  sync_file(descriptor_, file_.string());
}

void send_in_pieces(const MemoryRequest& request, std::string_view bytes) {
  constexpr std::size_t piece = 8 << 20;
  for (std::size_t at = 0; at < bytes.size(); at += piece)
    send_note(SeenMemory{.call = request.before_call,
                         .object = request.object,
                         .bytes = std::string(bytes.substr(at, piece))});
}

std::uint64_t hash_without_fills(std::string_view seen, std::uint8_t fill) {
  std::string bytes(seen);
  std::ranges::replace_if(
      bytes, [&](std::uint8_t byte) { return byte == fill || byte == other_fill(fill); }, '\0');
  return hash_chunk(bytes.data(), bytes.size()).low;
}

Presence::Presence(Progress& progress, std::uint64_t call, FunctionId function)
    : progress_(progress), place_(own_place(progress)), outer_(place_) {
  static thread_local const ProcessId thread = own_thread_id();
  progress.last = place_ = {call + 1, function, false, thread};
  advance();
}

std::uint64_t current_call(Progress& progress) { return own_place(progress).call_plus_one - 1; }

}  // namespace clrepro
