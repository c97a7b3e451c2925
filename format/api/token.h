// The flat form of steps and values. The layer writes it to shared memory without allocating, and traces
// store it column by column; trace.capnp gives the meaning of each field.
#pragma once

#include <compare>
#include <cstddef>
#include <cstdint>
#include <functional>

namespace clrepro {

/// Objects, host blocks and callbacks share one sequence of ids, which are never reused. Zero is none.
enum class ObjectId : std::uint64_t {};
/// Small numbers; that of a thread which has ended is given out again.
enum class ThreadId : std::uint32_t {};

inline constexpr std::size_t chunk_size = std::size_t{64} << 10;
/// Data up to this size stands in the call itself.
inline constexpr std::size_t inline_size = 256;

/// The XXH3-128 hash of a chunk.
struct ChunkId {
  std::uint64_t low = 0;
  std::uint64_t high = 0;
  auto operator<=>(const ChunkId&) const = default;
};

ChunkId hash_chunk(const void* bytes, std::size_t size);

enum class Tag : std::uint16_t {
  null,
  number,
  handle,
  invalid,
  out,
  callback,
  bytes,
  blob,
  host,
  list,
  slot,
  room,  ///< optional, before the contents of a host range
};

struct Token {
  Tag tag = Tag::null;
  std::uint64_t number = 0;
};

enum class EntryKind : std::uint16_t { enter, leave, callback_begin, callback_end, host_write, readback };

struct Entry {
  EntryKind kind = EntryKind::enter;
  std::uint16_t function = 0;
  ThreadId thread{};
  std::int32_t status = 0;
  std::uint32_t tokens = 0;

  // An `enter` has no status yet, so the format keeps its call site in that column.
  std::uint32_t call_site() const { return static_cast<std::uint32_t>(status); }
  void set_call_site(std::uint32_t site) { status = static_cast<std::int32_t>(site); }
};

}  // namespace clrepro

template <>
struct std::hash<clrepro::ChunkId> {
  std::size_t operator()(const clrepro::ChunkId& id) const noexcept { return id.low; }
};
