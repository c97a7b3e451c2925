// The sizes of OpenCL's images and pixels.
#pragma once

#include "format/api/extent.h"

namespace clrepro {

/// Bytes in one pixel; zero for a format that is not known.
std::uint64_t pixel_size(std::uint64_t channel_order, std::uint64_t channel_type);

/// As `rectangle_extent`, for a region in pixels.
std::optional<Extent> image_extent(std::uint64_t image_type, std::uint64_t pixel, const Triple& region,
                                   std::uint64_t row_pitch, std::uint64_t slice_pitch);

/// The region that covers a whole image.
Triple whole_image(std::uint64_t image_type, std::uint64_t width, std::uint64_t height, std::uint64_t depth,
                   std::uint64_t array_size);

}  // namespace clrepro
