#include "format/chunk_store.h"

#include <fmt/core.h>

#include <array>
#include <mutex>
#include <unordered_map>
#include <utility>

#include "format/container.h"
#include "format/limits.h"
#include "format/text.h"

namespace clrepro {

struct ChunkStore::State {
  struct Place {
    const Container* file = nullptr;
    const FramePlace* frame = nullptr;
    std::uint32_t offset = 0;
    std::uint32_t size = 0;
  };
  struct Cached {
    const FramePlace* frame = nullptr;
    std::shared_ptr<std::string> contents;
  };
  /// The bytes stay valid as long as their owner is held.
  struct Piece {
    std::shared_ptr<const std::string> owner;
    std::string_view bytes;
  };

  Piece find(const ChunkId& id) {
    const std::lock_guard lock(disk->mutex);
    if (const auto held = in_memory.find(id); held != in_memory.end()) return {held->second, *held->second};
    const auto found = disk->places.find(id);
    if (found == disk->places.end()) throw Error("the trace lacks a piece of its data; get another copy");
    const Place& place = found->second;
    auto& cache = disk->cache;
    auto* hit = std::ranges::find(cache, place.frame, &Cached::frame);
    if (hit == cache.end()) {
      hit = &cache.back();
      hit->frame = nullptr;
      if (hit->contents.use_count() != 1) hit->contents = std::make_shared<std::string>();
      place.file->read(*place.frame, *hit->contents);
      hit->frame = place.frame;
    }
    std::rotate(cache.begin(), hit, hit + 1);
    return {cache.front().contents,
            std::string_view(*cache.front().contents).substr(place.offset, place.size)};
  }

  /// What a store shares with its forks.
  struct Disk {
    std::mutex mutex;  ///< also guards each store's `in_memory`
    std::vector<std::shared_ptr<const Container>> files;
    std::unordered_map<ChunkId, Place> places;
    std::array<Cached, 8> cache;  ///< the frames used last, first
  };

  std::shared_ptr<Disk> disk = std::make_shared<Disk>();
  std::unordered_map<ChunkId, std::shared_ptr<const std::string>> in_memory;
};

ChunkStore::ChunkStore() : state_(std::make_unique<State>()) {}
ChunkStore::~ChunkStore() = default;

void ChunkStore::add(const std::shared_ptr<const Container>& file) {
  const std::lock_guard lock(state_->disk->mutex);
  const std::size_t known = state_->disk->places.size();
  for (const FramePlace& frame : file->frames())
    for (std::uint32_t offset = 0; const ChunkListing& chunk : frame.chunks) {
      const auto size = static_cast<std::uint32_t>(chunk.size);
      state_->disk->places.try_emplace(chunk.id, State::Place{file.get(), &frame, offset, size});
      offset += size;
    }
  if (state_->disk->places.size() != known) state_->disk->files.push_back(file);
}

std::shared_ptr<ChunkStore> ChunkStore::fork() const {
  auto forked = std::make_shared<ChunkStore>();
  const std::lock_guard lock(state_->disk->mutex);
  *forked->state_ = *state_;
  return forked;
}

void ChunkStore::keep_only_data_of(const std::vector<std::shared_ptr<const Step>>& steps) {
  const std::lock_guard lock(state_->disk->mutex);
  auto unused = std::exchange(state_->in_memory, {});
  const auto keep = [&](const Value& value) {
    if (const auto* blob = value.get<Blob>())
      for (const ChunkId& id : blob->chunks) state_->in_memory.insert(unused.extract(id));
  };
  for (auto step = steps.begin(); step != steps.end() && !unused.empty(); ++step)
    for_each_value(**step, keep);
}

Value ChunkStore::put(std::string_view bytes) {
  if (bytes.size() <= inline_size) return Bytes(bytes);
  Blob blob{.size = bytes.size()};
  for (std::size_t offset = 0; offset < bytes.size(); offset += chunk_size)
    blob.chunks.push_back(put_chunk(bytes.substr(offset, chunk_size)));
  return blob;
}

ChunkId ChunkStore::put_chunk(std::string_view piece) {
  const ChunkId id = hash_chunk(piece.data(), piece.size());
  const std::lock_guard lock(state_->disk->mutex);
  if (!state_->disk->places.contains(id) && !state_->in_memory.contains(id))
    state_->in_memory.emplace(id, std::make_shared<const std::string>(piece));
  return id;
}

bool ChunkStore::has(const ChunkId& id) const {
  const std::lock_guard lock(state_->disk->mutex);
  return state_->disk->places.contains(id) || state_->in_memory.contains(id);
}

bool ChunkStore::has(const Blob& blob) const {
  const std::lock_guard lock(state_->disk->mutex);
  std::uint64_t rest = blob.size;
  for (const ChunkId& id : blob.chunks) {
    const std::uint64_t size = std::min<std::uint64_t>(chunk_size, rest);
    if (const auto held = state_->in_memory.find(id); held != state_->in_memory.end()) {
      if (held->second->size() != size) return false;
    } else if (const auto place = state_->disk->places.find(id);
               place == state_->disk->places.end() || place->second.size != size) {
      return false;
    }
    rest -= size;
  }
  return true;
}

bool ChunkStore::only_in_memory(const ChunkId& id) const {
  const std::lock_guard lock(state_->disk->mutex);
  return state_->in_memory.contains(id) && !state_->disk->places.contains(id);
}

std::string ChunkStore::chunk(const ChunkId& id) const { return std::string(state_->find(id).bytes); }

void ChunkStore::for_each_piece(const Value& data,
                                const std::function<void(std::uint64_t, std::string_view)>& visit) const {
  const auto* blob = data.get<Blob>();
  if (!blob) {
    if (!data.text().empty()) visit(0, data.text());
    return;
  }
  for (std::uint64_t offset = 0; const ChunkId& id : blob->chunks) {
    const State::Piece piece = state_->find(id);
    if (piece.bytes.size() != std::min<std::uint64_t>(chunk_size, blob->size - offset))
      throw Error("a piece of the trace's data has the wrong size; get another copy");
    visit(offset, piece.bytes);
    offset += piece.bytes.size();
  }
}

std::string ChunkStore::read(const Value& data) const {
  if (data.data_size() > max_whole_size)
    throw Error(fmt::format("{} of data would have to be read in one piece, and the limit is {}",
                            human_size(data.data_size()), human_size(max_whole_size)));
  std::string bytes;
  for_each_piece(data, [&](std::uint64_t, std::string_view piece) { bytes += piece; });
  return bytes;
}

}  // namespace clrepro
