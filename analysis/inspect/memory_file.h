// Inspected memory as a NumPy array, a picture or raw bytes.
#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "analysis/inspect/inspect.h"

namespace clrepro {

/// The width, height and depth in "640x480" or "64x64x8". Throws Error.
Triple parse_shape(const std::string& text);
/// That of an image, or the launch's if that has rows and one work-item for each value.
std::optional<Triple> natural_shape(const Inspection& inspection, const Inspected& shown);

struct Picture {
  std::uint64_t width = 0;
  std::uint64_t height = 0;
  std::string rgb;
};
/// Slices stand below each other. Bytes are drawn as they are, and other numbers from black at the least to
/// white at the greatest. A NaN is magenta, an infinity red, and a negative one blue.
Picture picture_of(const Inspected& shown, std::string_view bytes, const Triple& shape);

/// Throws Error unless the name ends in .npy, .png or .bin, and the file can be written.
void check_memory_file(const std::filesystem::path& path);
/// Writes the one memory that the inspection shows, or that its call changed, and returns it. Throws Error.
const Inspected& write_memory_file(const Inspection& inspection, std::optional<Triple> shape,
                                   const std::filesystem::path& path);

}  // namespace clrepro
