// Wraps each operation of a kernel whose result may be undefined in a test of its operands. A test that fails
// writes to a low address that names the reason, which Oclgrind reports with the line.
#pragma once

#include <cstdint>
#include <string>

#include "format/json.h"

namespace clrepro::opencl {

/// Each is also the address that is written.
enum class Hazard : std::uint8_t {
  signed_overflow = 1,
  division_by_zero,
  conversion,
  saturated_nan,
  beyond_24_bits,
  not_finite,
  crossed_bounds,
  vector_index,
  address,
  other_type,
  outside_image,
  separate_objects,
  outlived,
  subnormal,
  signed_zeros,
  bits_of_nan,
  padding,
};

/// The hazards from `subnormal` on. They change a few bits of a value, so they matter only to a wrong result.
enum class OpenBits : bool { ignored, tested };

/// `text` has no macros, and `tree` is clang's syntax tree of it. Every line keeps its number.
std::string with_tested_operations(const std::string& text, const Json& tree, OpenBits open_bits);

}  // namespace clrepro::opencl
