// Reads and rewrites the code in a fatbin, which NVIDIA's compiler may have compressed.
#pragma once

#include <set>

#include "format/cuda/image.h"

namespace clrepro::cuda {

/// Nothing if it is damaged, or if a toolkit before CUDA 13 has compressed it.
std::optional<std::string> unpacked(const PartContents& contents);

/// For a cubin, or a fatbin of one cubin. Each kernel whose symbol is not `needed` keeps its size, and does
/// nothing. All other bytes stay in their places. Nothing if that cannot be done, or changes nothing.
std::optional<std::string> with_other_kernels_emptied(std::string_view image,
                                                      const std::set<std::string, std::less<>>& needed);

}  // namespace clrepro::cuda
