// The ordered table of conditions by which the judge decides whose bug it is. docs/failures.md lists them.
#pragma once

#include "analysis/explain/case.h"

namespace clrepro {

/// The finding that decides, with the side that it is `against`; or else why nothing does.
struct Ruling {
  std::optional<Finding> cause;
  std::string doubt = {};
  std::optional<Finding> remark = {};  ///< that the doubt is about
  std::string not_proven = {};         ///< as in Explanation
};

/// The ruling of the first condition that applies, unless a gap or a broken rule undermines it.
Ruling weigh(const Case& facts);

}  // namespace clrepro
