// Spells bytes as a C literal of OpenCL's types.
#pragma once

#include <string>
#include <string_view>

namespace clrepro::c {

/// Bytes as the numbers that they most likely are.
struct Words {
  explicit Words(std::string_view bytes);
  /// `&(cl_int){5}` or `(cl_float[]){0.5f, 2.0f}`.
  std::string pointer() const;

  std::string type;
  std::string values;
  std::size_t count = 0;
};

}  // namespace clrepro::c
