// Finds the constructs for which the specification lets devices give different results.
#pragma once

#include <string>

#include "source/tree.h"

namespace clrepro::source {

struct Variation {
  // The first construct of each kind, in words; empty if there is none.
  std::string inexact;        ///< whose result a device may round in its own way
  std::string open;           ///< whose result may be any, as with the order in which work-items run
  bool may_contract = false;  ///< it computes with floats, where a * b + c may be rounded once or twice
  bool asks_group = false;    ///< it depends on its work-group, whose size the driver may choose
  bool asks_grid = false;     ///< it asks about the whole launch, so it cannot run in parts
};

/// In all that the kernel reaches. The tree must be of text without macros.
Variation variation_in(const Tree& tree, const Declaration& kernel);

/// The first macro of a compiler's own that the text tests, as `__x86_64__`; empty if there is none.
std::string device_macro_in(std::string_view text);

}  // namespace clrepro::source
