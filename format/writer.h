// Writes a trace as a log: whatever has been flushed is a valid trace.
#pragma once

#include <filesystem>
#include <memory>
#include <span>
#include <string_view>

#include "format/call.h"
#include "format/chunk_store.h"
#include "format/metadata.h"

namespace clrepro {

class Writer {
 public:
  /// Creates or truncates `path`; see ReplacingFile for outputs that must stay whole. Any member throws
  /// Error when the file cannot be written.
  Writer(const std::filesystem::path& path, const Metadata& metadata);
  Writer(const Writer&) = delete;
  Writer& operator=(const Writer&) = delete;
  ~Writer();

  enum class Chunks {
    all,
    only_in_memory,  ///< for a trace that will be read together with the files behind the store
  };
  /// Writes a step, and before it those of its chunks that this file lacks.
  void write(const Step& step, const ChunkStore& store, Chunks which = Chunks::all);

  // The recorder's way in, for steps that are flat already and chunks that it knows to be new.
  void write_chunks(const Step& step, const ChunkStore& store, Chunks which = Chunks::all);
  void write_entry(const Entry& entry, std::span<const Token> tokens, std::string_view bytes);
  void write_chunk(const ChunkId& id, std::string_view bytes);
  /// The zstd level for data from now on.
  void set_level(int level);
  /// With many cores, `file_size` lags by the several frames that other threads are compressing. This ends
  /// that.
  void compress_in_turn();

  /// Replaces the metadata, for a file that is cut before `finish`.
  void update(const Metadata& metadata);
  void flush();
  /// Flushes, and waits for the disk.
  void sync();
  /// Writes the closing frame, with the totals that this Writer counted.
  void finish(Metadata metadata);

  const Totals& totals() const;
  std::uint64_t file_size() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

/// Adds a step to the totals.
void tally(const Step& step, Totals& totals);

/// Replaces the metadata of a trace whose Writer has died. Throws Error.
void update_unfinished(const std::filesystem::path& path, const Metadata& metadata);

}  // namespace clrepro
