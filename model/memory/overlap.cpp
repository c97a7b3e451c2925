#include "model/memory/overlap.h"

#include "model/memory/byte_ranges.h"

namespace clrepro {

std::optional<bool> share_bytes(const State& state, const std::vector<MemoryUse>& uses) {
  constexpr std::uint64_t most_rows = 1 << 22;
  if (uses.size() != 2) return std::nullopt;
  for (const MemoryUse& use : uses) {
    const Memory* const memory = state.memory(use.object);
    if (!memory || (memory->image && uses[0].object != uses[1].object) ||
        use.extent.rows * use.extent.slices > most_rows)
      return std::nullopt;
  }
  if (state.memory(uses[0].object)->root != state.memory(uses[1].object)->root) return false;
  const auto rows_of = [&](const MemoryUse& use) {
    std::vector<ByteRange> rows;
    const std::uint64_t base = state.memory(use.object)->offset_in_root;
    use.extent.for_each_run(0, use.extent.packed_size(), [&](std::uint64_t offset, std::uint64_t size) {
      rows.push_back({base + offset, base + offset + size});
    });
    std::ranges::sort(rows, {}, &ByteRange::begin);
    return rows;
  };
  const std::vector<ByteRange> first = rows_of(uses[0]);
  const std::vector<ByteRange> second = rows_of(uses[1]);
  for (auto one = first.begin(), other = second.begin(); one != first.end() && other != second.end();) {
    if (one->overlaps(*other)) return true;
    ++(one->end <= other->end ? one : other);
  }
  return false;
}

}  // namespace clrepro
