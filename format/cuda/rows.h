// The numbers of CUDA's rows, and its statuses. It needs none of NVIDIA's headers, so every build reads CUDA
// traces.
#pragma once

#include <algorithm>
#include <array>

#include "format/api/function.h"
#include "format/api/token.h"

namespace clrepro::cuda {

/// Without "cu", since cuda.h defines many of those names as macros.
enum class Row : std::uint16_t {
  before_first = static_cast<std::uint16_t>(ApiName::cuda) * ids_per_api - 1,
#define ROW(name, ...) name,
#include "format/cuda/functions.def"
#undef ROW
};

constexpr FunctionId id_of(Row row) { return static_cast<FunctionId>(row); }
constexpr Row row_of(FunctionId id) { return static_cast<Row>(id); }

/// The block of every pointer into memory that the driver did not allocate.
inline constexpr ObjectId plain_host{1};

/// Statuses that code built without the CUDA headers tells apart.
inline constexpr std::int32_t out_of_memory = 2;
inline constexpr std::int32_t uncorrectable_memory_error = 214;
inline constexpr std::int32_t illegal_address = 700;
inline constexpr std::int32_t failed_assert = 710;
inline constexpr std::int32_t misaligned_address = 716;
inline constexpr std::int32_t forbidden_in_capture = 900;

/// Whether a kernel has died, after which every call of the process returns this status.
constexpr bool is_sticky(std::int32_t status) {
  constexpr std::array others = {
      uncorrectable_memory_error, 226, illegal_address, 702, failed_assert, 721, 810, 911};
  return (status >= 714 && status <= 719) || std::ranges::count(others, status) != 0;
}

/// Whether the kernel of this name or symbol is one of NCCL's, which wait for those of other ranks.
constexpr bool waits_for_other_ranks(std::string_view kernel) {
  return kernel.find("ncclDevKernel") != kernel.npos || kernel.find("ncclKernel") != kernel.npos ||
         kernel.find("ncclSym") != kernel.npos;
}

/// "CUDA_ERROR_ILLEGAL_ADDRESS"; empty for a number that is not known.
std::string_view error_name(std::int32_t status);

}  // namespace clrepro::cuda
