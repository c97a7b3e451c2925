// The position of a parameter in a known OpenCL function, found by its name when the code is compiled.
#pragma once

#include "format/opencl/rows.h"

namespace clrepro::opencl {

template <FunctionId function>
class Position {
 public:
  consteval Position(const char* name) {
    constexpr const auto& params = rows::parameters_of<function>;
    while (position_ < params.size() && params[position_].name != name) ++position_;
    if (position_ == params.size()) throw "the function has no parameter of that name";
  }
  constexpr operator std::size_t() const { return position_; }

 private:
  std::size_t position_ = 0;
};

}  // namespace clrepro::opencl
