#include "replay/read_checks.h"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/text.h"

namespace clrepro {
namespace {

constexpr std::size_t most_changed_reads = 20;

/// The worst of a read's parts decides.
enum class Difference { never_written, unstable, mismatch };

class Sorter {
 public:
  Sorter(const Played& first, std::uint8_t fill, const Replay& replay)
      : first_(first), fill_(fill), replay_(replay) {}

  Difference sort(const notes::Mismatch& read) {
    if (!replay_ || !reached(refilled(), read)) return Difference::mismatch;
    Difference worst = Difference::never_written;
    for (const DifferingChunk& chunk : read.chunks)
      worst = std::max(worst, chunk.seen.empty() ? sort_hash(read, chunk) : sort_bytes(read, chunk));
    return worst;
  }

 private:
  const Played& refilled() { return refilled_ ? *refilled_ : refilled_.emplace(replay_(other_fill(fill_))); }
  const Played& repeated() { return repeated_ ? *repeated_ : repeated_.emplace(replay_(fill_)); }
  const Played& refilled_again() {
    return refilled_again_ ? *refilled_again_ : refilled_again_.emplace(replay_(other_fill(fill_)));
  }

  static bool reached(const Played& run, const notes::Mismatch& read) {
    return read.number < run.run.reads.checked;
  }

  /// Null if that run read there what the trace has.
  static const DifferingChunk* chunk_in(const Played& run, const notes::Mismatch& read,
                                        const DifferingChunk& chunk) {
    const auto same_read = run.mismatches.find(read.number);
    if (same_read == run.mismatches.end()) return nullptr;
    const auto found = std::ranges::find(same_read->second.chunks, chunk.offset, &DifferingChunk::offset);
    return found == same_read->second.chunks.end() ? nullptr : &*found;
  }

  /// Whether `later` has read what `earlier` did, in each read of `earlier` that is not as recorded.
  static bool repeats(const Played& later, const Played& earlier) {
    for (const auto& [number, read] : earlier.mismatches) {
      if (!reached(later, read)) break;
      for (const DifferingChunk& chunk : read.chunks) {
        const DifferingChunk* again = chunk_in(later, read, chunk);
        if (!again || again->hash != chunk.hash) return false;
      }
    }
    return true;
  }

  /// Whether the fill alone decides what a replay reads. One read cannot show that, since a sum that varies
  /// by rounding has few values, and often repeats one by chance.
  bool is_decided_by_fill() {
    if (!is_decided_by_fill_)
      is_decided_by_fill_ = repeats(repeated(), first_) && repeats(refilled_again(), refilled());
    return *is_decided_by_fill_;
  }

  /// For bytes that changed with the fill, but are not the fill: they were computed from it, or change by
  /// themselves.
  Difference sort_changed(const notes::Mismatch& read, const DifferingChunk& chunk) {
    if (!reached(repeated(), read)) return Difference::mismatch;
    // A replay that gets the recorded result shows that it does not rest on unwritten memory.
    if (!chunk_in(refilled(), read, chunk)) return Difference::unstable;
    return is_decided_by_fill() ? Difference::never_written : Difference::unstable;
  }

  Difference sort_hash(const notes::Mismatch& read, const DifferingChunk& chunk) {
    const DifferingChunk* other = chunk_in(refilled(), read, chunk);
    if (other && other->hash == chunk.hash) return Difference::mismatch;
    if (other && other->hash_without_fills == chunk.hash_without_fills) return Difference::never_written;
    return sort_changed(read, chunk);
  }

  Difference sort_bytes(const notes::Mismatch& read, const DifferingChunk& chunk) {
    const DifferingChunk* refilled_chunk = chunk_in(refilled(), read, chunk);
    const std::string& other = refilled_chunk && refilled_chunk->seen.size() == chunk.seen.size()
                                   ? refilled_chunk->seen
                                   : chunk.expected;
    const auto is_fill = [&](std::size_t at) {
      return static_cast<std::uint8_t>(chunk.seen[at]) == fill_ &&
             static_cast<std::uint8_t>(other[at]) == other_fill(fill_);
    };
    bool any_changed = false;
    const std::size_t size = std::min(chunk.seen.size(), chunk.expected.size());
    for (std::size_t element = 0; element < size; element += read.element.size) {
      bool wrong = false;
      bool changed = false;
      for (std::size_t at = element; at < std::min<std::size_t>(element + read.element.size, size); ++at) {
        wrong |= chunk.seen[at] != chunk.expected[at] && !is_fill(at);
        changed |= chunk.seen[at] != other[at] && !is_fill(at);
      }
      if (wrong && !changed) return differs_in_other_ways(read, chunk, other);
      any_changed |= wrong;
    }
    return any_changed ? sort_changed(read, chunk) : Difference::never_written;
  }

  /// Some element is wrong alike in two replays. A result that is noise has such bytes by chance.
  Difference differs_in_other_ways(const notes::Mismatch& read, const DifferingChunk& chunk,
                                   const std::string& other) {
    if (other == chunk.seen) return Difference::mismatch;
    return sort_changed(read, chunk) == Difference::unstable ? Difference::unstable : Difference::mismatch;
  }

  const Played& first_;
  const std::uint8_t fill_;
  const Replay& replay_;
  std::optional<Played> refilled_;
  std::optional<Played> repeated_;
  std::optional<Played> refilled_again_;
  std::optional<bool> is_decided_by_fill_;
};

}  // namespace

void sort_differences(Played& first, std::uint8_t fill, const Replay& replay) {
  Sorter sorter(first, fill, replay);
  ReadChecks& reads = first.run.reads;
  for (const auto& [number, read] : first.mismatches) {
    const Difference difference = sorter.sort(read);
    ++(difference == Difference::never_written ? reads.never_written : reads.mismatches);
    reads.unstable += difference == Difference::unstable ? 1 : 0;
    if (difference == Difference::never_written) continue;
    if (!reads.first_mismatch) reads.first_mismatch = read.call;
    if (first.run.changed_reads.size() == most_changed_reads || read.chunks.empty()) continue;
    const DifferingChunk& chunk = read.chunks.front();
    first.run.changed_reads.push_back(
        {read.call, read.sentence, read.element, chunk.offset, chunk.expected, chunk.seen});
  }
}

Json fields_of(const ReadChecks& reads) {
  return {{"reads_checked", reads.checked},
          {"mismatches", reads.mismatches},
          {"first_mismatch", reads.first_mismatch ? Json(*reads.first_mismatch) : Json()},
          {"reads",
           {{"equal", reads.equal()},
            {"never_written", reads.never_written},
            {"rounded", reads.rounded},
            {"unstable", reads.unstable},
            {"different", reads.mismatches - reads.unstable}}}};
}

std::string sorts_of(const ReadChecks& reads) {
  std::string text;
  for (const auto& [count, name] : {std::pair(reads.equal(), "equal"),
                                    {reads.never_written, "never written"},
                                    {reads.rounded, "within rounding"},
                                    {reads.unstable, "unstable between replays"},
                                    {reads.mismatches - reads.unstable, "different"}})
    if (count != 0) text += fmt::format("{}{} {}", text.empty() ? "" : ", ", with_commas(count), name);
  return text;
}

bool is_cheap_to_repeat(const Outcome& outcome, const RunFiles& files) {
  const OutcomeKind kind = outcome.kind();
  const bool ends_at_once = kind == OutcomeKind::crash || kind == OutcomeKind::api_error ||
                            kind == OutcomeKind::build_error || kind == OutcomeKind::out_of_bounds ||
                            kind == OutcomeKind::not_finite;
  return kind == OutcomeKind::ok || (ends_at_once && files.sync_log.empty());
}

}  // namespace clrepro
