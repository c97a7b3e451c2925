// Keeps idle workers and cores busy with what the search will probably ask next. The answers wait in the
// journal, so a wrong guess costs time but never changes the search.
#pragma once

#include <future>
#include <list>
#include <set>

#include "minimizer/edit_cursor.h"
#include "minimizer/offer.h"
#include "minimizer/oracle.h"

namespace clrepro {

class Speculation {
 public:
  /// Null if the search would not run these edits.
  using Prepare = std::function<std::shared_ptr<Candidate>(const Offer&, std::vector<std::size_t>)>;

  Speculation(const Oracle& oracle, const ValidityChecker& checker, Prepare prepare)
      : oracle_(oracle), checker_(checker), prepare_(std::move(prepare)) {}

  /// Starts the check that this candidate gets if it fails, unless `cores` are at such checks already.
  void check(const std::shared_ptr<const Candidate>& candidate, const Pass& pass, std::size_t cores);
  /// Has that many workers run the first candidates of the passes after `pass`, as if its own all passed.
  void run_later_passes(const std::shared_ptr<const Candidate>& current, const Pass& pass,
                        std::size_t workers);
  /// For when the current trace has changed. It waits for the runs, to free their workers.
  void start_afresh();

 private:
  bool take_next_pass(const Candidate& current, const Pass& pass);

  const Oracle& oracle_;
  const ValidityChecker& checker_;
  Prepare prepare_;
  std::list<std::future<void>> checks_;
  std::list<std::future<void>> runs_;
  std::set<const Pass*> taken_;
  std::optional<Offer> offer_;
  std::optional<EditCursor> cursor_;
};

}  // namespace clrepro
