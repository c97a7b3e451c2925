// Runs the passes until none gets any further, several candidates at a time.
//
// Which candidate comes next depends on the judgements alone, never on which worker answered first. That is
// what lets the journal resume a search.
#pragma once

#include <deque>
#include <future>
#include <memory>
#include <unordered_set>

#include "minimizer/speculation.h"

namespace clrepro {

class Search {
 public:
  struct Listener {
    /// A smaller trace has been seen to fail in fresh players, at this rate.
    std::function<void(const std::shared_ptr<const Candidate>&, Rate)> confirmed;
    /// A candidate ended with another failure. It has that outcome.
    std::function<void(const Trace&)> strayed;
  };

  Search(Candidate input, Oracle& oracle, ValidityChecker& checker, SearchRunner& runner, Listener listener);

  /// The opening, then the main passes and the polish to a fixpoint. These throw Stopped.
  void shrink();
  /// Goes on from a fixpoint, after the oracle has changed.
  void converge();
  void anonymize();
  /// Goes back to the last trace that was confirmed.
  void retreat();
  /// Goes back to a trace that was confirmed earlier, and takes no snapshot from then on.
  void go_back_to(const Candidate& earlier, Rate rate);

  /// Gives up the confirmed trace, which does not fail after all, for the last one before it that does.
  void undo_lucky_edits();

 private:
  using Group = std::vector<std::size_t>;
  struct Attempt {
    Group edits;
    EditCursor before;
    EditCursor after;
    std::shared_ptr<Candidate> candidate;
    std::future<Judgement> running = {};
    Judgement judgement = {};
  };

  // Each of these returns whether the trace has changed.
  bool run_stage(Stage stage);
  bool run_pass(const Pass& pass);
  bool run_level(const Pass& pass, unsigned level, bool& deeper);
  /// Tries groups until one is accepted, and leaves `cursor` where to go on.
  bool advance(const Offer& offer, EditCursor& cursor);

  /// Null if the edits change nothing, or give a trace that is not worth a run.
  std::shared_ptr<Candidate> prepare(const Offer& offer, const Group& edits);
  Group without_refused(const Offer& offer, Group edits) const;
  /// Has idle cores put the next groups to clang, whose answers the journal keeps.
  std::vector<std::future<void>> look_ahead(const Offer& offer, EditCursor cursor, std::size_t idle);
  std::optional<Attempt> start_next(const Offer& offer, EditCursor& cursor,
                                    const std::deque<Attempt>& window);
  void speculate(const Pass& pass, const std::deque<Attempt>& window);
  /// Waits for the judgement and learns from it; true if the candidate still fails.
  bool conclude(const Offer& offer, Attempt& attempt);
  bool merge(const Offer& offer, const std::vector<Attempt>& hits);
  bool accept(const Pass& pass, const std::shared_ptr<Candidate>& candidate, const Judgement& judgement);
  void confirm_current(Rate rate);
  /// Keeps only the first `earlier_kept` of the traces that were confirmed before.
  void return_to(std::shared_ptr<Candidate> confirmed, Rate rate, std::size_t earlier_kept);
  bool is_checkpoint_due() const;
  /// Confirms the current trace, or retreats and returns false.
  bool checkpoint();
  void forget(const std::function<bool(const Pass&, Judgement::Kind)>& stale);

  Oracle& oracle_;
  ValidityChecker& checker_;
  SearchRunner& runner_;
  Listener listener_;
  std::shared_ptr<Candidate> current_;
  std::shared_ptr<Candidate> confirmed_;
  std::vector<std::shared_ptr<Candidate>> earlier_;  ///< the input, and the last few that were confirmed
  std::shared_ptr<Candidate> unfrozen_;              ///< the last trace of the opening without a snapshot
  Seconds unconfirmed_cost_{};
  Seconds accepted_cost_{};           ///< of the current trace's run
  std::size_t unconfirmed_hits_ = 0;  ///< in the whole search
  bool takes_snapshots_ = true;
  /// Than when Oclgrind last tried whole launches. A few words less of source do not make it so.
  bool may_run_quicker_ = true;
  std::unordered_set<std::string> accepted_;  ///< fingerprints, so that the search cannot go in circles
  /// Single edits that lost the failure, by pass and key.
  std::map<std::pair<std::string_view, std::string>, std::pair<const Pass*, Judgement::Kind>> refused_;
  Speculation speculation_;
};

}  // namespace clrepro
