// Which bytes behind a host pointer a call touches: the size rules of the specification, in one place.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>

namespace clrepro {

/// `slices` times `rows` runs of `width` bytes, the first `start` bytes behind the pointer.
struct Extent {
  std::uint64_t start = 0;
  std::uint64_t width = 0;
  std::uint64_t rows = 1;
  std::uint64_t row_pitch = 0;
  std::uint64_t slices = 1;
  std::uint64_t slice_pitch = 0;

  static Extent linear(std::uint64_t size) { return {.width = size}; }
  bool operator==(const Extent&) const = default;

  std::uint64_t packed_size() const { return width * rows * slices; }
  /// From the pointer to the end of the last run, which is short of `slices * slice_pitch`.
  std::uint64_t span() const {
    return packed_size() == 0 ? 0 : start + (slices - 1) * slice_pitch + (rows - 1) * row_pitch + width;
  }
  /// Whether the runs are in order and apart, and the sizes above fit an address space.
  bool sound() const;

  /// Calls `visit(offset from the pointer, size)` for the runs that hold `size` packed bytes from `from` on.
  template <class Visit>
  void for_each_run(std::uint64_t from, std::uint64_t size, Visit&& visit) const {
    for (const std::uint64_t end = from + size; from < end;) {
      const std::uint64_t row = from / width;
      const std::uint64_t column = from % width;
      const std::uint64_t length = std::min(width - column, end - from);
      visit(start + row / rows * slice_pitch + row % rows * row_pitch + column, length);
      from += length;
    }
  }
  /// Copy `size` packed bytes, from `from` on, out of and into the memory behind `pointer`.
  void gather(const void* pointer, std::uint64_t from, std::uint64_t size, void* packed) const;
  void scatter(void* pointer, std::uint64_t from, std::uint64_t size, const void* packed) const;
};

using Triple = std::array<std::uint64_t, 3>;

// Zero pitches stand for tight ones, as in the API. Arguments that no driver may accept give nothing.
std::optional<Extent> rectangle_extent(const Triple& origin, const Triple& region, std::uint64_t row_pitch,
                                       std::uint64_t slice_pitch);

}  // namespace clrepro
