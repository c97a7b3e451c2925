#include "replay/opencl/reads.h"

#include <fmt/core.h>

namespace clrepro {

std::optional<std::string> check_readback(const Readback& read, const Blocks& blocks, const ChunkStore& store,
                                          Leeway leeway, Progress& progress) {
  const HostRange& range = *read.range;
  const BlockHold block = blocks.find(range);
  if (!block || block->maps == 0) return std::nullopt;
  ++progress.reads_checked;
  const auto* blob = range.contents.get<Blob>();
  notes::Mismatch mismatch{read.call};
  std::optional<std::string> first;
  std::string room;
  for (std::uint64_t from = 0, size = range.contents.data_size(); from < size;
       from += blob ? chunk_size : size) {
    const std::string_view seen =
        blocks.load(range, *block, from, blob ? std::min(chunk_size, size - from) : size, room);
    const ChunkId hash = hash_chunk(seen.data(), seen.size());
    const ChunkId* wanted = blob ? &blob->chunks[from / chunk_size] : nullptr;
    if (wanted && hash == *wanted) continue;
    const auto difference = !wanted ? first_difference(range.contents.text(), seen, 0, leeway)
                            : store.has(*wanted)
                                ? first_difference(store.chunk(*wanted), seen, from, leeway)
                                : fmt::format("the hash of the bytes from {} on differs", from);
    if (!difference) continue;
    if (!first) first = difference;
    mismatch.chunks.push_back({range.offset + from, hash.low});
  }
  if (first) send_note(mismatch);
  return first;
}

void observe_range(const HostRange& range, std::uint64_t call, ThreadId thread, const Blocks& blocks,
                   Writer& writer) {
  const BlockHold block = blocks.find(range);
  if (!block || block->maps == 0 || range.extent.packed_size() == 0) return;
  ChunkStore store;
  std::string room;
  HostRange seen = range;
  seen.contents = store.put(blocks.load(range, *block, 0, range.extent.packed_size(), room));
  writer.write(Readback{thread, call, Host(std::move(seen)), true}, store);
}

}  // namespace clrepro
