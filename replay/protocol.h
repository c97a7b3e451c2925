// What the runner and a player say to each other: jobs one way, notes the other way, and a shared page that
// tells where the player was when it died. replay/run.capnp has the messages.
#pragma once

#include <array>
#include <atomic>
#include <compare>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "base/files.h"
#include "replay/run.h"

namespace clrepro {

inline constexpr int player_line = 3;      ///< the player's number for the connection
inline constexpr int player_progress = 4;  ///< and for the page

/// The argument of a player that is started ahead of its job.
inline constexpr std::string_view load_driver_first = "--load-driver";

struct PlayerJob {
  RunFiles files;  ///< with whole paths; without a trace, the job is to list the devices
  RunOptions options;
  std::filesystem::path folder;  ///< to work in
  bool refuses_cpu = false;  ///< the player says NeedsConsent before it would run anything on a CPU device
};

/// The pattern of the replay that tells which bytes were never written.
constexpr std::uint8_t other_fill(std::uint8_t fill) { return fill ^ 0xA5; }

/// A piece of a read that is not as recorded.
struct DifferingChunk {
  std::uint64_t offset = 0;
  std::uint64_t hash = 0;                ///< of what was read instead
  std::uint64_t hash_without_fills = 0;  ///< the same, with zeros for the bytes of either fill pattern
  /// Both are empty where the trace has only a hash. `expected` equals `seen` wherever that is excused.
  std::string seen = {};
  std::string expected = {};
};

namespace notes {
struct Hello {
  ProcessId id = 0;  ///< the player's, as it knows it
};
struct Adapted {
  std::string sentence;
};
struct Mismatch {
  std::uint64_t call = 0;  ///< that read
  std::vector<DifferingChunk> chunks;
  std::uint64_t number = 0;  ///< of the reads checked before it
  ElementType element = {};
  std::string sentence = {};  ///< on the first difference
};
struct Unchecked {
  std::string sentence;
};
struct AccessLog {
  std::string bytes;
};
struct CannotRun {
  std::string obstacle;
  bool is_chance = false;  ///< another process may have more luck
};
/// The player caught an Error.
struct Thrown {
  std::string message;
  int exit_code = 2;
};
struct NeedsConsent {};
struct Done {
  bool warm = false;  ///< the player waits for another job
};
}  // namespace notes

/// The player ends after an Outcome, CannotRun, NeedsConsent or Thrown.
using PlayerNote = std::variant<notes::Hello, ListedDevice, notes::Adapted, notes::Mismatch, Outcome,
                                notes::CannotRun, notes::Thrown, notes::Done, notes::Unchecked, SeenMemory,
                                notes::NeedsConsent, notes::AccessLog>;

struct Progress {
  struct Place {
    std::uint64_t call_plus_one = 0;
    FunctionId function{};
    bool in_callback = false;
    ProcessId thread = 0;
  };

  std::atomic<std::uint64_t> steps;
  std::uint64_t reads_checked;
  std::uint64_t reads_never_written;
  std::uint64_t reads_rounded;
  std::uint64_t launch_plus_one;
  Place last;
  std::array<Place, 240> open;  ///< one for each of the player's threads
};

// The runner's end.
void send_job(const Descriptor& line, const PlayerJob& job);
/// Waits for one; nothing once the player is gone. `sender` gets the player's id as the runner knows it.
std::optional<PlayerNote> receive_note(const Descriptor& line, ProcessId& sender);

// The player's end.
/// Says hello, and returns the page. Throws Error.
Progress& join_runner();
/// Waits for one; nothing once the runner is gone.
std::optional<PlayerJob> receive_job();
/// Any thread may call it.
void send_note(const PlayerNote& note);

}  // namespace clrepro
