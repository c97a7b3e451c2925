#include "format/container.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <zstd.h>

#include <array>
#include <bit>
#include <cstring>
#include <mutex>

#include "format/limits.h"
#include "format/text.h"
#include "format/trace_input.h"

namespace clrepro {
namespace {

static_assert(std::endian::native == std::endian::little, "headers are written as they lie in memory");

struct FileHeader {
  std::array<char, 8> magic = trace_magic_bytes;
  std::uint32_t version = current_format_version;
  std::uint32_t inverted_version = ~current_format_version;
};

struct FrameHeader {
  FrameKind kind{};
  std::uint32_t size = 0;
  std::uint32_t packed_size = 0;
  std::uint32_t chunks = 0;
  std::uint64_t payload_checksum = 0;
  std::uint64_t checksum = 0;
};

template <class T>
std::string_view bytes_of(std::span<const T> items) {
  return {reinterpret_cast<const char*>(items.data()), items.size_bytes()};
}

std::uint64_t checksum_of(std::string_view bytes) { return hash_chunk(bytes.data(), bytes.size()).low; }

/// A header and its listing. The checksum takes in the frame's offset, so a frame that has moved is damage.
std::string sealed(FrameHeader header, std::span<const ChunkListing> chunks, std::uint64_t offset) {
  header.checksum = offset;
  std::string bytes(bytes_of<FrameHeader>({&header, 1}));
  bytes += bytes_of(chunks);
  header.checksum = checksum_of(bytes);
  std::memcpy(bytes.data(), &header, sizeof header);
  return bytes;
}

bool within_limits(const FrameHeader& header) {
  return header.kind <= FrameKind::closing && header.size <= max_frame_size &&
         header.packed_size <= ZSTD_compressBound(max_frame_size) &&
         header.size <= header.packed_size * max_expansion &&
         header.chunks <= header.size / inline_size + 1024;
}

bool listing_fits(const FramePlace& frame) {
  std::uint64_t total = 0;
  for (const ChunkListing& chunk : frame.chunks) {
    if (chunk.size == 0 || chunk.size > chunk_size) return false;
    total += chunk.size;
  }
  return total == (frame.kind == FrameKind::chunks ? frame.size : 0);
}

/// Borrows a context and its buffer, which cost much to make. MinGW destroys a thread_local after freeing it.
class Unpacker {
 public:
  struct State {
    std::string packed;
    std::unique_ptr<ZSTD_DCtx, std::size_t (*)(ZSTD_DCtx*)> context{ZSTD_createDCtx(), ZSTD_freeDCtx};
  };

  Unpacker() {
    const std::lock_guard lock(mutex_);
    if (idle_.empty()) idle_.push_back(std::make_unique<State>());
    state = std::move(idle_.back());
    idle_.pop_back();
  }
  Unpacker(const Unpacker&) = delete;
  Unpacker& operator=(const Unpacker&) = delete;
  ~Unpacker() {
    const std::lock_guard lock(mutex_);
    idle_.push_back(std::move(state));
  }

  std::unique_ptr<State> state;

 private:
  static inline auto& mutex_ = *new std::mutex;
  static inline auto& idle_ = *new std::vector<std::unique_ptr<State>>;
};

}  // namespace

Container::Container(const std::filesystem::path& path, std::uint64_t check_limit)
    : name_(path.string()), file_(open_trace(path)) {
  FileHeader header;
  if (!read_at(0, &header, sizeof header))
    throw Error(fmt::format("{} ends within its first bytes; get another copy", name_));
  size_ = size_of(file_);
  version_ = header.version;
  if (version_ == 0 || header.inverted_version != ~version_)
    throw Error(fmt::format("{} is damaged in its first 16 bytes; get another copy", name_));
  if (version_ > current_format_version)
    throw Error(fmt::format(
        "{} has format version {}, and this clrepro reads up to version {}; install a newer clrepro", name_,
        version_, current_format_version));
  find_frames(size_ <= check_limit);
}

bool Container::read_at(std::uint64_t offset, void* bytes, std::size_t size) const {
  return clrepro::read_at(file_, offset, bytes, size) == size;
}

bool Container::read_payload(const FramePlace& frame, std::string& packed) const {
  packed.resize(frame.packed_size);
  return read_at(frame.payload_offset, packed.data(), packed.size()) && checksum_of(packed) == frame.checksum;
}

void Container::find_frames(bool check) {
  std::string packed;
  for (std::uint64_t offset = sizeof(FileHeader); offset < size_;) {
    const auto stop = [&](std::string_view how) {
      damage_ = fmt::format("{} is {} in the frame at byte {}", name_, how, with_commas(offset));
    };
    FrameHeader header;
    if (!read_at(offset, &header, sizeof header)) return stop("cut");
    if (!within_limits(header)) return stop("damaged");
    FramePlace frame{header.kind,
                     offset,
                     offset + sizeof header + header.chunks * sizeof(ChunkListing),
                     header.packed_size,
                     header.size,
                     header.payload_checksum,
                     std::vector<ChunkListing>(header.chunks)};
    if (!read_at(offset + sizeof header, frame.chunks.data(), header.chunks * sizeof(ChunkListing)))
      return stop("cut");
    if (!sealed(header, frame.chunks, offset).starts_with(bytes_of<FrameHeader>({&header, 1})) ||
        !listing_fits(frame))
      return stop("damaged");
    if (frame.payload_offset + frame.packed_size > size_) return stop("cut");
    if (check && !read_payload(frame, packed)) return stop("damaged");
    offset = frame.payload_offset + frame.packed_size;
    frames_.push_back(std::move(frame));
  }
}

void Container::read(const FramePlace& frame, std::string& contents) const {
  const Unpacker unpacker;
  auto& [packed, context] = *unpacker.state;
  contents.resize(frame.size);
  if (read_payload(frame, packed)) {
    const std::size_t unpadded = ZSTD_findFrameCompressedSize(packed.data(), packed.size());
    if (ZSTD_isError(unpadded) == 0 && ZSTD_decompressDCtx(context.get(), contents.data(), contents.size(),
                                                           packed.data(), unpadded) == frame.size)
      return;
  }
  throw Error(fmt::format("{} is damaged in the frame at byte {}", name_, with_commas(frame.offset)));
}

Packer::Packer() : context_(ZSTD_createCCtx(), ZSTD_freeCCtx) {}

std::string_view Packer::pack(std::string_view contents, int level) {
  if (contents.size() > max_frame_size) throw Error("a step is too large for a trace; the limit is 32 MiB");
  packed_.resize(std::max(packed_.size(), ZSTD_compressBound(contents.size())));
  const std::size_t size = ZSTD_compressCCtx(context_.get(), packed_.data(), packed_.size(), contents.data(),
                                             contents.size(), level);
  if (ZSTD_isError(size) != 0) throw Error(fmt::format("cannot compress: {}", ZSTD_getErrorName(size)));
  const std::size_t padded = std::max<std::size_t>(size, contents.size() / max_expansion + 1);
  std::memset(packed_.data() + size, 0, padded - size);
  return {packed_.data(), padded};
}

void RawPayload::add_block_header(std::uint32_t size, bool last) {
  // RFC 8878: the magic number, no optional field, and a window of 128 KiB.
  constexpr std::string_view frame_header("\x28\xB5\x2F\xFD\x00\x38", 6);
  if (std::exchange(finished_, last)) bytes_ = frame_header;
  const std::uint32_t header = size << 3 | (last ? 1U : 0U);
  bytes_.append(reinterpret_cast<const char*>(&header), 3);
}

void RawPayload::add(std::string_view piece) {
  add_block_header(piece.size(), false);
  bytes_ += piece;
}

std::string_view RawPayload::finish() {
  add_block_header(0, true);
  return bytes_;
}

ContainerWriter::ContainerWriter(const std::filesystem::path& path)
    : name_(shown_name(path)),
      file_(open_file(path, O_WRONLY | O_CREAT | O_TRUNC)),
      size_(sizeof(FileHeader)) {
  const FileHeader header;
  write_all(file_.get(), bytes_of<FileHeader>({&header, 1}), name_);
}

ContainerWriter::ContainerWriter(const Container& unfinished)
    : name_(unfinished.name()), file_(open_file(name_, O_WRONLY | O_APPEND)), size_(sizeof(FileHeader)) {
  if (const auto& frames = unfinished.frames(); !frames.empty())
    size_ = frames.back().payload_offset + frames.back().packed_size;
  truncate_file(file_, size_, name_);
}

void ContainerWriter::append(FrameKind kind, std::size_t size, std::string_view payload,
                             std::span<const ChunkListing> chunks) {
  const std::string head =
      sealed({kind, static_cast<std::uint32_t>(size), static_cast<std::uint32_t>(payload.size()),
              static_cast<std::uint32_t>(chunks.size()), checksum_of(payload)},
             chunks, size_);
  write_all(file_.get(), head, name_);
  write_all(file_.get(), payload, name_);
  size_ += head.size() + payload.size();
}

void ContainerWriter::sync() const { sync_file(file_, name_); }

}  // namespace clrepro
