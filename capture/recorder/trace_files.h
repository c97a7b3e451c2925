// The files that a recording goes to. There is one, or none while dormant. A flight recorder writes two: the
// trace, and a younger one from a later checkpoint, which takes the trace's place when that has grown too
// big.
#pragma once

#include <deque>
#include <filesystem>
#include <future>

#include "base/files.h"
#include "capture/recorder/ring_reader.h"
#include "format/trace.h"
#include "format/writer.h"
#include "model/state/live_state.h"

namespace clrepro {

/// A gap of the whole recording, from which each file takes its own.
struct NotedGap {
  std::uint64_t call = 0;  ///< the application's number
  std::string sentence;
  bool of_checkpoint = false;  ///< only a file that starts at this call lacks it
  Gap::Kind kind = Gap::Kind::other;
};

struct SizeLimit {
  std::uint64_t keep = 0;     ///< zero for all of a recording
  bool fits_machine = false;  ///< keep no more than the disk has room for, and than `explain` can load
};

class TraceFiles {
 public:
  explicit TraceFiles(SizeLimit limit) : limit_(limit) {}

  bool empty() const { return files_.empty(); }
  /// Starts a file with the calls of a checkpoint. The next call of the application is number `call`.
  /// Before that come `restored_calls`, which may arrive later.
  void begin(const std::filesystem::path& path, const Metadata& metadata,
             const std::vector<LiveState::StoredCall>& state, std::uint64_t call,
             std::uint64_t restored_calls = 0);
  void write_restored_call(const Entry& entry, std::span<const Token> tokens, std::string_view bytes);
  void write_restored_chunk(const ChunkId& id, std::string_view bytes);
  /// Deletes the file that still waits for those.
  void abandon_checkpoint();
  /// Call numbers in `metadata` are the application's.
  void finish(Metadata metadata);

  void write_entry(const Entry& entry, std::span<const Token> tokens, std::string_view bytes);
  void write_chunk(const ChunkId& id, std::string_view bytes);
  void write_chunks(const Step& step, const ChunkStore& store);
  void set_level(int level);
  /// For the next `update`, which gives each file its gaps under its own call numbers.
  void add_gap(NotedGap gap);
  void update(const Metadata& metadata);
  void flush();
  void sync();

  /// What is written between `true` and `false` is live state, which does not count against the size.
  /// `call` is the number of the application's next.
  void set_restoring(bool restoring, std::uint64_t call);
  bool wants_checkpoint();

 private:
  struct HeldEntry {
    Entry entry;
    std::vector<Token> tokens;
    std::string bytes;
  };
  struct File {
    std::unique_ptr<ReplacingFile> temporary;  ///< until it has the trace's name
    std::unique_ptr<Writer> writer;
    std::uint64_t first_call = 0;  ///< the application's number for the first call behind the checkpoint
    std::uint64_t state_calls = 0;
    std::uint64_t restored_calls = 0;  ///< the last of those
    std::uint64_t awaited_calls = 0;   ///< of those, not here yet
    std::vector<HeldEntry> held = {};  ///< the application's entries, until they are
    std::uint64_t state_bytes = 0;
    std::uint64_t next_look_at_disk = 1 << 20;  ///< a size of its recording
    std::uint64_t loaded_bytes = 0;             ///< about what its calls will take in memory
    bool fills_disk = false;

    void write_entry(const Entry& entry, std::span<const Token> tokens, std::string_view bytes);
    std::optional<std::uint64_t> number(std::optional<std::uint64_t> call) const;
  };

  /// With the gaps and the restores, under the file's call numbers.
  Metadata for_file(Metadata metadata, const File& file) const;
  /// Gives the younger file the trace's name, on another thread.
  void replace_trace();
  void await_replacement();
  /// What the youngest file is outgrowing, as in "the trace would ..."; empty if nothing.
  std::string_view machine_limit_in_sight(std::uint64_t recorded_bytes);
  void note_restoring(bool restoring, std::uint64_t call);

  std::vector<NotedGap> gaps_;
  std::vector<CallRange> restores_;  ///< by the application's numbers
  SizeLimit limit_;
  std::filesystem::path folder_;
  const std::uint64_t loadable_size_ = limit_.fits_machine ? loadable_size() : 0;
  bool has_told_of_limit_ = false;
  std::filesystem::path unsynced_folder_;  ///< in which the trace's name is not on disk yet
  std::deque<File> files_;                 ///< the trace first
  std::optional<std::uint64_t> size_before_restoring_;
  std::future<void> replacement_;
};

}  // namespace clrepro
