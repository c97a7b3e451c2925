// What a module is loaded from: a fatbin, a cubin or PTX. The bytes may be a stranger's.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace clrepro::cuda {

/// The driver is given no length, so this finds it. `has(size)` says whether so many bytes can be read.
/// Nothing if the image reaches further than that.
std::optional<std::uint64_t> image_size(const char* image, const std::function<bool(std::uint64_t)>& has);

/// The code for one architecture.
struct ImagePart {
  bool is_ptx = false;
  unsigned architecture = 0;  ///< 90 for sm_90; zero if it does not say
  std::string_view bytes;     ///< in a fatbin, with the entry's header
  char variant = 0;  ///< 'a' for code that runs on that architecture alone, 'f' for its family; else zero

  /// Whether a GPU of this architecture can load it.
  bool runs_on(unsigned gpu) const;
};

inline constexpr std::size_t most_image_parts = 4096;

/// Nothing for a damaged image. It leaves out code for link-time optimization, which no GPU loads.
std::optional<std::vector<ImagePart>> parts_of(std::string_view image);

/// The 90 of the first "sm_90" in the text; zero if there is none.
unsigned architecture_named(std::string_view text);

/// "sm_80, sm_90, PTX for sm_90".
std::string describe_parts(const std::vector<ImagePart>& parts);

/// A fatbin with this one of another's parts.
std::string fatbin_of(std::string_view fatbin, const ImagePart& part);

/// What a fatbin holds for one of its parts.
struct PartContents {
  enum class Packing : std::uint8_t { none, lz4, zstd };
  Packing packing = Packing::none;
  std::string_view bytes;
  std::uint64_t unpacked_size = 0;
};
PartContents contents_of(const ImagePart& part_of_fatbin);

/// A fatbin with this one of another's parts, which now holds `bytes`. They must be packed as the part's own
/// were, and have the same size once unpacked.
std::string fatbin_with_contents(std::string_view fatbin, const ImagePart& part, std::string_view bytes);

/// Empty if it has none of that name, or is no cubin.
std::string_view section_of_cubin(std::string_view cubin, std::string_view name);

/// The symbol table of a cubin, which must outlive it.
struct CubinSymbols {
  explicit CubinSymbols(std::string_view cubin);
  /// Empty if the table has no such symbol.
  std::string_view name_of(std::uint64_t index) const;

  std::string_view entries;
  std::string_view names;
};

struct CubinKernel {
  std::string_view symbol;
  std::string_view code;  ///< with the helper functions that only this kernel can call
};
/// Functions that only the GPU can call are left out.
std::vector<CubinKernel> kernels_of_cubin(std::string_view cubin);

/// As "cubin", "fatbin" or "ptx".
std::string_view file_ending(std::string_view image);

}  // namespace clrepro::cuda
