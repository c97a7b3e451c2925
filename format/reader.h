// Reads a trace, or the trace in a ticket's zip, one step at a time. A cut or damaged file yields its
// intact beginning. All that comes out has been checked against the API table and format/limits.h.
#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <string>

#include "format/call.h"
#include "format/chunk_store.h"
#include "format/metadata.h"

namespace clrepro {

class Reader {
 public:
  /// Throws Error for a file that is no trace, or a newer one. Pass a store to take chunks from other files
  /// as well, as the minimizer's candidates do.
  explicit Reader(const std::filesystem::path& path, std::shared_ptr<ChunkStore> store = {});
  /// For the metadata of many or large files: it finds damage only in what it reads.
  static Reader unchecked(const std::filesystem::path& path);
  Reader(Reader&&) noexcept;
  Reader& operator=(Reader&&) noexcept;
  ~Reader();

  std::optional<Step> next();

  /// Until `complete`, the outcome is cut-off and the totals count the steps read so far.
  const Metadata& metadata() const;
  const std::shared_ptr<ChunkStore>& store() const;
  std::uint32_t format_version() const;
  /// Whether the file has its closing frame, and no damage has been met.
  bool complete() const;
  /// A sentence that names the place where the file stops making sense; empty if there is none so far.
  const std::string& damage() const;

 private:
  Reader(std::shared_ptr<const Container> file, std::shared_ptr<ChunkStore> store);

  struct State;
  std::unique_ptr<State> state_;
};

/// What `info` shows.
struct TraceInfo {
  std::uint32_t format_version = 0;
  bool complete = false;
  std::string damage;
  Metadata metadata;
};

/// Reads through a small or incomplete trace; believes the closing frame of a large complete one.
TraceInfo read_info(const std::filesystem::path& path);

}  // namespace clrepro
