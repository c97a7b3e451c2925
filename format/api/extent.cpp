#include "format/api/extent.h"

#include <cstring>

namespace clrepro {
namespace {

constexpr std::uint64_t address_space = std::uint64_t{1} << 47;

bool product_fits(std::uint64_t a, std::uint64_t b) { return a == 0 || b < address_space / a; }

}  // namespace

bool Extent::sound() const {
  if (start >= address_space || width >= address_space || rows == 0 || slices == 0) return false;
  if (!product_fits(rows - 1, row_pitch) || !product_fits(slices - 1, slice_pitch)) return false;
  if (width == 0) return rows == 1 && slices == 1;
  return (rows == 1 || row_pitch >= width) && (slices == 1 || slice_pitch >= (rows - 1) * row_pitch + width);
}

void Extent::gather(const void* pointer, std::uint64_t from, std::uint64_t size, void* packed) const {
  auto* out = static_cast<char*>(packed);
  for_each_run(from, size, [&](std::uint64_t offset, std::uint64_t length) {
    std::memcpy(out, static_cast<const char*>(pointer) + offset, length);
    out += length;
  });
}

void Extent::scatter(void* pointer, std::uint64_t from, std::uint64_t size, const void* packed) const {
  const auto* in = static_cast<const char*>(packed);
  for_each_run(from, size, [&](std::uint64_t offset, std::uint64_t length) {
    std::memcpy(static_cast<char*>(pointer) + offset, in, length);
    in += length;
  });
}

std::optional<Extent> rectangle_extent(const Triple& origin, const Triple& region, std::uint64_t row_pitch,
                                       std::uint64_t slice_pitch) {
  if (row_pitch == 0) row_pitch = region[0];
  if (!product_fits(region[1], row_pitch)) return std::nullopt;
  if (slice_pitch == 0) slice_pitch = region[1] * row_pitch;
  if (origin[0] >= address_space || !product_fits(origin[1], row_pitch) ||
      !product_fits(origin[2], slice_pitch))
    return std::nullopt;
  const Extent extent{origin[2] * slice_pitch + origin[1] * row_pitch + origin[0],
                      region[0],
                      region[1],
                      row_pitch,
                      region[2],
                      slice_pitch};
  return extent.width != 0 && extent.sound() ? std::optional(extent) : std::nullopt;
}

}  // namespace clrepro
