// The frames of a trace file: independent, compressed and checksummed, so that any intact prefix is usable.
//
// Integers are little-endian, and a checksum is the low half of XXH3-128. The file starts with the bytes
// 89 43 4C 54 52 0D 0A 1A, the format version in 4 bytes, and that version with its bits inverted. Each frame
// has:
//
//   bytes       holding
//   4           its kind
//   4           the size of its contents
//   4           the size of its payload
//   4           the number of chunks
//   8           the checksum of the payload
//   8           the checksum of these 32 bytes and the listing, taken with the frame's offset in this field
//   24 a chunk  the listing: its hash, low half first, and its size
//   the rest    the payload: one zstd frame, padded with zeros to 1/512 of the contents
//
// The first frame is metadata, and a later one replaces it. The closing frame is the last metadata, with the
// totals and the outcome; without it the outcome is cut-off. A frame of chunks has their bytes one after
// another, and stands before the batch that first names them. There is no index: a reader finds the chunks
// from the listings, and decompresses a frame only when its data is wanted. A file of up to 256 MiB is
// checked whole when it is opened.
#pragma once

#include <filesystem>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "base/files.h"
#include "format/api/token.h"

struct ZSTD_CCtx_s;

namespace clrepro {

enum class FrameKind : std::uint32_t { metadata, batch, chunks, closing };

struct ChunkListing {
  ChunkId id;
  std::uint64_t size = 0;
};

struct FramePlace {
  FrameKind kind{};
  std::uint64_t offset = 0;  ///< of its header
  std::uint64_t payload_offset = 0;
  std::uint32_t packed_size = 0;
  std::uint32_t size = 0;
  std::uint64_t checksum = 0;
  std::vector<ChunkListing> chunks;  ///< in the order of their bytes
};

/// An open trace file, and where its frames are.
class Container {
 public:
  /// Checks every frame of a file up to `check_limit` bytes at once, and those of a larger one as they are
  /// read.
  explicit Container(const std::filesystem::path& path, std::uint64_t check_limit = std::uint64_t{256} << 20);

  const std::string& name() const { return name_; }
  std::uint32_t version() const { return version_; }
  std::uint64_t size() const { return size_; }
  /// Those before the damage.
  const std::vector<FramePlace>& frames() const { return frames_; }
  const std::string& damage() const { return damage_; }

  /// Decompresses into `contents`. Throws Error if the frame is damaged.
  void read(const FramePlace& frame, std::string& contents) const;

 private:
  bool read_at(std::uint64_t offset, void* bytes, std::size_t size) const;
  bool read_payload(const FramePlace& frame, std::string& packed) const;
  void find_frames(bool check);

  std::string name_;
  Descriptor file_;
  std::uint64_t size_ = 0;
  std::uint32_t version_ = 0;
  std::vector<FramePlace> frames_;
  std::string damage_;
};

/// Compresses frames. Use one on each thread.
class Packer {
 public:
  Packer();
  /// The payload of a frame, valid until the next call.
  std::string_view pack(std::string_view contents, int level);

 private:
  std::unique_ptr<ZSTD_CCtx_s, std::size_t (*)(ZSTD_CCtx_s*)> context_;
  std::string packed_;
};

/// A payload that holds its contents as they are, in zstd's raw blocks. zstd itself copies noise three times
/// to come to that.
class RawPayload {
 public:
  /// At most `chunk_size` bytes.
  void add(std::string_view piece);
  /// Valid until the next call, which begins another payload.
  std::string_view finish();

 private:
  void add_block_header(std::uint32_t size, bool last);

  std::string bytes_;
  bool finished_ = true;
};

class ContainerWriter {
 public:
  explicit ContainerWriter(const std::filesystem::path& path);
  /// Goes on behind its last whole frame.
  explicit ContainerWriter(const Container& unfinished);

  void append(FrameKind kind, std::size_t size, std::string_view payload,
              std::span<const ChunkListing> chunks = {});
  void sync() const;
  std::uint64_t size() const { return size_; }

 private:
  std::string name_;
  Descriptor file_;
  std::uint64_t size_ = 0;
};

}  // namespace clrepro
