// The APIs that a trace can be of. docs/architecture.md says how to add one.
#pragma once

#include <array>
#include <cstdint>

namespace clrepro {

enum class ApiName : std::uint8_t { opencl, cuda };
inline constexpr std::array all_apis = {ApiName::opencl, ApiName::cuda};
/// That of a trace which names none.
inline constexpr ApiName default_api = ApiName::opencl;

/// A row's number in a trace. Each API has `ids_per_api` numbers, in the order above. OpenCL's have names
/// here, and CUDA's in format/cuda/rows.h.
enum class FunctionId : std::uint16_t {
#define FUNCTION(name, ...) name,
#define EXTENSION(name, ...) name,
#include "format/opencl/functions.def"
#undef FUNCTION
#undef EXTENSION
};
inline constexpr std::uint16_t ids_per_api = 1024;

}  // namespace clrepro
