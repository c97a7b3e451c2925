#include "replay/opencl/player/reads.h"

#include <fmt/core.h>

#include <algorithm>

#include "model/memory/rounding.h"
#include "replay/player_support.h"

namespace clrepro {

/// Of the chunks of one read that differ. Most reads have none, so nothing is worked out before the first.
class ReadChecker::Comparison {
 public:
  Comparison(ReadChecker& checker, const std::optional<MemoryUse>& source, Rounding rounding)
      : checker_(checker), rounding_(rounding) {
    if (!source) return;
    type_ = checker.contents_.result_type(checker.state_, *source);
    unwritten_ = checker.contents_.never_written(checker.state_, *source);
    mismatch.element = type_.element;
  }

  /// `expected` is nothing where the trace has only a hash.
  void compare(std::uint64_t from, std::string_view seen, std::optional<std::string> expected) {
    std::uint64_t unwritten = 0;
    for (const ByteRange range : unwritten_) {
      if (!range.overlaps({from, from + seen.size()})) continue;
      const std::uint64_t begin = std::max(range.begin, from) - from;
      const std::string_view part = seen.substr(begin, range.end - from - begin);
      unwritten += part.size();
      if (!expected || expected->compare(begin, part.size(), part) == 0) continue;
      expected->replace(begin, part.size(), part);
      never_written = true;
    }
    never_written |= unwritten == seen.size();
    if (expected && rounding_ == Rounding::excused) {
      accept_padding(from, *expected, seen);
      accept_rounding(*expected, seen, type_.is_made_of_floats ? as_rounded(type_.element) : type_.element);
    }
    if (unwritten == seen.size() || expected == seen) return;

    if (!first)
      first = expected ? describe_difference(*expected, seen, from, type_.element)
                       : fmt::format("the hash of the bytes from {} on differs", from);
    DifferingChunk& chunk = mismatch.chunks.emplace_back(DifferingChunk{
        from, hash_chunk(seen.data(), seen.size()).low, hash_without_fills(seen, checker_.fill_)});
    if (!expected) return;
    chunk.seen = seen;
    chunk.expected = std::move(*expected);
  }

  notes::Mismatch mismatch;
  std::optional<std::string> first;
  bool never_written = false;

 private:
  /// A store of a vector of three may put anything in the fourth place, or nothing.
  void accept_padding(std::uint64_t from, std::string& expected, std::string_view seen) {
    if (!type_.offset_in_triple) return;
    for (std::size_t at = 0; at < seen.size(); ++at) {
      if ((*type_.offset_in_triple + from + at) / type_.element.size % 4 != 3 || expected[at] == seen[at])
        continue;
      expected[at] = seen[at];
      never_written = true;
    }
  }

  const ReadChecker& checker_;
  const Rounding rounding_;
  ResultType type_;
  std::vector<ByteRange> unwritten_;
};

void ReadChecker::see(const Call& call) {
  contents_.see(state_, call);
  if (call.row().trait != Trait::command) return;
  if (const auto source = source_of_read(state_, call)) sources_[call.index] = *source;
}

std::optional<std::string> ReadChecker::check(const Readback& read, Rounding rounding) {
  const HostRange& range = *read.range;
  const auto source = sources_.extract(read.call);
  const BlockHold block = blocks_.find(range);
  if (!block || block->maps == 0) return std::nullopt;
  const std::uint64_t number = progress_.reads_checked++;
  const auto* blob = range.contents.get<Blob>();
  const std::uint64_t size = range.contents.data_size();
  std::optional<Comparison> comparison;
  std::string room;
  for (std::uint64_t from = 0; from < size; from += blob ? chunk_size : size) {
    const std::string_view seen = blocks_.load(
        range, *block, from, blob ? std::min<std::uint64_t>(chunk_size, size - from) : size, room);
    const ChunkId* wanted = blob ? &blob->chunks[from / chunk_size] : nullptr;
    if (wanted ? hash_chunk(seen.data(), seen.size()) == *wanted : seen == range.contents.text()) continue;
    if (!comparison) {
      const bool is_that_read = source && source.mapped().extent.packed_size() == size;
      comparison.emplace(*this, is_that_read ? source.mapped() : source_of_read(state_, range), rounding);
    }
    comparison->compare(from, seen,
                        !wanted               ? std::optional(std::string(range.contents.text()))
                        : store_.has(*wanted) ? std::optional(store_.chunk(*wanted))
                                              : std::nullopt);
  }
  if (!comparison) return std::nullopt;
  if (!comparison->first) {
    ++(comparison->never_written ? progress_.reads_never_written : progress_.reads_rounded);
    return std::nullopt;
  }
  comparison->mismatch.number = number;
  comparison->mismatch.call = read.call;
  comparison->mismatch.sentence = *comparison->first;
  send_note(comparison->mismatch);
  return comparison->first;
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
