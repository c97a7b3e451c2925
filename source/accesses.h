// What a kernel's own body does through a pointer or image parameter, as far as its text shows.
#pragma once

#include <optional>

#include "source/parameters.h"

namespace clrepro::source {

struct Accesses {
  bool reads = false;
  bool writes = false;
  bool escapes = false;      ///< it is used in some other way, so anything may be done through it
  bool by_global_id = true;  ///< each access is to the element of the work-item's first global id
  /// The word of a read that no write can come before in the same work-item.
  std::optional<std::size_t> first_read;
  bool first_read_is_sure = false;  ///< no condition but a bounds check stands in its way
};

Accesses accesses_of(const Tree& tree, const Declaration& kernel, const Parameter& parameter);

/// Whether what is read through these parameters can decide an address or a branch in the kernel.
bool is_steered_by(const Tree& tree, const Declaration& kernel,
                   std::set<std::string, std::less<>> parameters);

/// The line of the source that the word is on, counted from one.
unsigned line_of(const Tree& tree, std::size_t word);

}  // namespace clrepro::source
