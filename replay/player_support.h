// What the players of all APIs do alike, inside their own process.
#pragma once

#include "base/files.h"
#include "format/call.h"
#include "replay/protocol.h"

namespace clrepro {

/// Thrown when the trace cannot run on this device.
struct Obstacle {
  std::string reason;
  bool is_chance = false;  ///< another process may have more luck
};

/// Tells the runner, and ends the process.
[[noreturn]] void end_with(const Outcome& outcome);
/// The same for the exception being handled.
[[noreturn]] void end_with_exception();

void stop_in_debugger(const Call& call);

/// Answers the request.
void send_in_pieces(const MemoryRequest& request, std::string_view bytes);

/// For DifferingChunk.
std::uint64_t hash_without_fills(std::string_view seen, std::uint8_t fill);

/// Names each launch on disk before the driver sees it, so that the name outlives a freeze.
class SyncLog {
 public:
  /// With an empty path it writes nothing.
  explicit SyncLog(std::filesystem::path file);

  explicit operator bool() const { return !file_.empty(); }
  void add(const Call& launch, std::string_view kernel) const;

 private:
  std::filesystem::path file_;
  Descriptor descriptor_;
};

/// Shows the runner which call this thread is in.
class Presence {
 public:
  Presence(Progress& progress, std::uint64_t call, FunctionId function);
  Presence(const Presence&) = delete;
  Presence& operator=(const Presence&) = delete;
  ~Presence() {
    place_ = outer_;
    advance();
  }

 private:
  void advance() {
    progress_.steps.store(progress_.steps.load(std::memory_order_relaxed) + 1, std::memory_order_relaxed);
  }

  Progress& progress_;
  Progress::Place& place_;
  const Progress::Place outer_;
};

/// The number of the call that this thread is in.
std::uint64_t current_call(Progress& progress);

}  // namespace clrepro
