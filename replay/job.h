// What the runner and a player say to each other: a job one way, notes the other way, and a shared page
// that tells where the player was when it died.
#pragma once

#include <sys/types.h>

#include <array>
#include <atomic>
#include <optional>
#include <string>
#include <vector>

#include "format/api/function.h"
#include "format/metadata.h"

namespace clrepro {

inline constexpr int player_line = 3;      ///< the player's descriptor of the socket
inline constexpr int player_progress = 4;  ///< and of the page

struct Job {
  std::string trace;  ///< empty to list the devices
  std::vector<std::string> data;
  std::string device;
  std::string folder;  ///< to work in
  std::string observed;
  std::string sync_log;
  bool threads = false;
  bool guard = false;
  bool warm = false;
  bool keep_context = false;
  bool verify = false;
  bool strict = false;  ///< a mismatch is a wrong-result
  bool finish_each = false;
  std::uint8_t fill = 0;
};

enum class Topic : char {
  hello,     ///< the player's id, as it knows it
  job,       ///<
  device,    ///< its index, its type and its texts
  adapted,   ///< a sentence
  obstacle,  ///< a sentence; the player ends
  error,     ///< likewise, for an Error
  outcome,   ///< a Metadata that holds it; the player ends
  mismatch,  ///< the read's call, and for each chunk that differs its number and hash
  done,      ///< "warm" if the player waits for another job
};

struct Note {
  Topic topic{};
  std::vector<std::string> words;
  pid_t sender = 0;  ///< as the receiver knows it
};

void send_note(int line, Topic topic, const std::vector<std::string>& words = {});
/// Waits for one; nothing once the other side is gone.
std::optional<Note> receive_note(int line);

std::vector<std::string> words_of(const Job& job);
Job job_from(const std::vector<std::string>& words);
std::vector<std::string> words_of(const std::string& index, const Device& device);
Device device_in(const Note& note);

struct Progress {
  struct Place {
    std::uint64_t call_plus_one = 0;
    FunctionId function{};
    bool in_callback = false;
    pid_t thread = 0;
  };
  std::atomic<std::uint64_t> steps;
  std::uint64_t reads_checked;
  std::uint64_t launch_plus_one;
  Place last;
  std::array<Place, 240> open;  ///< one for each of the player's threads

  /// Throws Error.
  static Progress& map(int descriptor);
};

}  // namespace clrepro
