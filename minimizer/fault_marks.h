// What must stay the same of a simulator's faults while the source and the data around them change.
#pragma once

#include <map>

#include "model/finding.h"

namespace clrepro {

struct FaultMark {
  FindingKind kind = FindingKind::other;
  bool is_write = false;    ///< of a race: on both sides
  bool is_far = false;      ///< of an invalid access: beyond any buffer and its guard zone
  bool is_local = false;    ///< in local memory
  std::uint64_t place = 0;  ///< a hash of where the access goes, if that must stay too
  auto operator<=>(const FaultMark&) const = default;
};

/// With the number of places in the source that have each.
using FaultMarks = std::map<FaultMark, unsigned>;

}  // namespace clrepro
