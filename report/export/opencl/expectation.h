// The C function that compares a result with the right one, by the rules of model/memory/rounding.h.
#pragma once

#include <string>

#include "source/parameters.h"

namespace clrepro::c {

struct Expectation {
  std::string function;  ///< takes what was seen, what is right, and their size in bytes
  std::string definition;
};
Expectation expectation(ElementType type);

}  // namespace clrepro::c
