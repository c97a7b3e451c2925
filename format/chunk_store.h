// The data behind Blob values, by content. Chunks stay in their files until they are asked for.
#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "format/call.h"

namespace clrepro {

class Container;

/// Safe to use from several threads.
class ChunkStore {
 public:
  ChunkStore();
  ChunkStore(const ChunkStore&) = delete;
  ChunkStore& operator=(const ChunkStore&) = delete;
  ~ChunkStore();

  /// Makes the chunks of a trace file available.
  void add(const std::shared_ptr<const Container>& file);
  /// A store with the same files and chunks. What is put into it, and nowhere else, goes when it does.
  std::shared_ptr<ChunkStore> fork() const;
  /// Lets go of each chunk in memory that none of these steps names.
  void keep_only_data_of(const std::vector<std::shared_ptr<const Step>>& steps);

  /// Keeps `bytes` in memory, and returns them as Bytes or as a Blob.
  Value put(std::string_view bytes);
  /// Keeps one piece of a Blob.
  ChunkId put_chunk(std::string_view piece);

  bool has(const ChunkId& id) const;
  /// Whether each of its chunks is there, with the size that the blob gives it.
  bool has(const Blob& blob) const;
  /// Whether `put` made the chunk and no file has it.
  bool only_in_memory(const ChunkId& id) const;
  /// Throws Error for a chunk that is missing or damaged.
  std::string chunk(const ChunkId& id) const;

  /// Calls `visit(offset, bytes)` for each piece of Bytes or a Blob, in order.
  void for_each_piece(const Value& data,
                      const std::function<void(std::uint64_t, std::string_view)>& visit) const;
  /// The whole of Bytes or a Blob, up to `max_whole_size`; empty for other values.
  std::string read(const Value& data) const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace clrepro
