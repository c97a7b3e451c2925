// Lets a pass see one round of each loop, so that an edit of that round is an edit of them all.
#pragma once

#include "model/editing/repetition.h"

namespace clrepro {

class Folding {
 public:
  /// Folds nothing.
  Folding() = default;
  /// Leaves one round of each loop in `trace`.
  explicit Folding(Trace& trace);

  /// Repeats what is left of each loop's round in a trace that was drafted from the folded one.
  Trace unfold(Trace edited) const;

 private:
  std::vector<Loop> loops_;
};

}  // namespace clrepro
