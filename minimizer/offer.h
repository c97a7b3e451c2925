// What one pass proposes for one trace, and the traces that its edits make.
#pragma once

#include "minimizer/folding.h"
#include "minimizer/pass.h"

namespace clrepro {

class Offer {
 public:
  Offer(const Pass& proposer, const PassInput& input);
  Offer(const Offer&) = delete;
  Offer& operator=(const Offer&) = delete;
  ~Offer() = default;

  /// May run on several threads at once.
  Trace with_edits(std::span<const std::size_t> edits) const;
  /// Empty if the edit has none.
  std::string key(std::size_t edit) const { return edit < proposal.keys.size() ? proposal.keys[edit] : ""; }

  const Pass& pass;
  Proposal proposal;

 private:
  Trace base_;  ///< with the data that the pass has added
  Folding folding_;
};

}  // namespace clrepro
