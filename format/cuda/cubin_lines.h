// The source lines of a cubin that was compiled with -lineinfo. libdw cannot read them: each function's
// addresses begin at zero, and only NVIDIA's own relocations say which rows are whose.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace clrepro::cuda {

struct CubinLine {
  std::string file;  ///< without its folder
  unsigned line = 0;
};

bool has_lines(std::string_view cubin);

/// Of the instruction that lies so many bytes behind the function's beginning. For code that is inlined from
/// the toolkit or from Triton, it is the line that called that. The bytes may be a stranger's.
std::optional<CubinLine> line_in_cubin(std::string_view cubin, std::string_view function,
                                       std::uint64_t offset);

}  // namespace clrepro::cuda
