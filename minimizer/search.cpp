#include "minimizer/search.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>

#include "replay/same_failure.h"

namespace clrepro {
namespace {

/// Where an intermittent failure needs hundreds of calls, each adds a little to its chance, and none is
/// needed.
constexpr std::size_t most_intermittent_groups = 48;
constexpr std::size_t most_earlier_traces = 16;
constexpr Seconds deeper_simulation{3};

std::string judgement_line(const Pass& pass, std::size_t edits, const Trace& trace,
                           const Judgement& judgement) {
  const Totals totals = count(trace);
  const std::string word = judgement.kind == Judgement::Kind::fails ? "still fails"
                           : judgement.kind == Judgement::Kind::unclean
                               ? "fails, but is not clean"
                               : to_string(judgement.outcome.signature);
  return fmt::format("{} x{}: {} calls, source {} B, data {} B: {} ({:.1f} s)", pass.name, edits,
                     totals.calls, totals.source_bytes, totals.data_bytes, word, judgement.cost.count());
}

}  // namespace

Search::Search(Candidate input, Oracle& oracle, ValidityChecker& checker, SearchRunner& runner,
               Listener listener)
    : oracle_(oracle),
      checker_(checker),
      runner_(runner),
      listener_(std::move(listener)),
      current_(std::make_shared<Candidate>(std::move(input))),
      confirmed_(current_),
      accepted_{current_->fingerprint},
      speculation_(oracle, checker, [this](const Offer& offer, Group edits) {
        return prepare(offer, without_refused(offer, std::move(edits)));
      }) {
  checker_.move_to(current_);
  listener_.confirmed(confirmed_, oracle.baseline().rate);
}

void Search::shrink() {
  do run_stage(Stage::opening);
  while (!checkpoint());
  checker_.learn_original(*current_);
  if (unfrozen_ && checker_.faults_follow_from_driver(*unfrozen_)) {
    runner_.note("the kernel faults only on what this driver computes, so the launches before it stay");
    return_to(unfrozen_, oracle_.baseline().rate, 1);
  }
  unfrozen_.reset();

  converge();
}

void Search::converge() {
  refused_.clear();
  while (true) {
    const std::size_t steps = current_->trace.steps.size();
    bool changed = run_stage(Stage::main);
    // Each call of a long trace adds to the chance of an intermittent failure. Once a round drops less than a
    // tenth of them, more rounds would only make the failure rarer.
    const bool stalled = oracle_.intermittent() && current_->trace.steps.size() >
                                                       std::max(4 * most_intermittent_groups, steps * 9 / 10);
    if (!changed || stalled) {
      if (std::exchange(may_run_quicker_, false)) checker_.deepen(*current_, deeper_simulation);
      changed = run_stage(Stage::polish);
    }
    forget([](const Pass&, Judgement::Kind kind) { return kind == Judgement::Kind::unclean; });
    if (changed && !stalled) continue;
    if (!checkpoint()) continue;
    if (stalled || !oracle_.become_thorough()) return;
    refused_.clear();
  }
}

void Search::anonymize() {
  oracle_.forget_names();
  do {
    refused_.clear();
    run_stage(Stage::anonymize);
  } while (!checkpoint());
}

void Search::retreat() {
  speculation_.start_afresh();
  current_ = confirmed_;
  checker_.move_to(current_);
  accepted_ = {current_->fingerprint};
  refused_.clear();
  unconfirmed_cost_ = {};
}

void Search::go_back_to(const Candidate& earlier, Rate rate) {
  takes_snapshots_ = false;
  return_to(std::make_shared<Candidate>(earlier), rate, 1);
}

void Search::return_to(std::shared_ptr<Candidate> confirmed, Rate rate, std::size_t earlier_kept) {
  earlier_.resize(std::min(earlier_.size(), earlier_kept));
  confirmed_ = std::move(confirmed);
  retreat();
  listener_.confirmed(confirmed_, rate);
}

void Search::undo_lucky_edits() {
  for (; !earlier_.empty(); earlier_.pop_back())
    if (const std::optional<Rate> rate = oracle_.confirm(*earlier_.back()))
      return return_to(earlier_.back(), *rate, earlier_.size() - 1);
}

void Search::confirm_current(Rate rate) {
  if (earlier_.size() == most_earlier_traces) earlier_.erase(earlier_.begin() + 1);
  earlier_.push_back(std::exchange(confirmed_, current_));
  unconfirmed_cost_ = {};
  listener_.confirmed(confirmed_, rate);
}

void Search::forget(const std::function<bool(const Pass&, Judgement::Kind)>& stale) {
  std::erase_if(refused_, [&](const auto& entry) { return stale(*entry.second.first, entry.second.second); });
}

bool Search::run_stage(Stage stage) {
  bool changed = false;
  for (const Pass& pass : all_passes(current_->trace.metadata.api)) {
    const bool changes_code = pass.is(Pass::compiles) && !pass.is(Pass::faithful);
    if (pass.stage != stage || (pass.is(Pass::freezes_results) && !takes_snapshots_)) continue;
    if (runner_.options().follows_from_wrong_result &&
        (!pass.is(Pass::faithful) || pass.is(Pass::freezes_results)))
      continue;
    if (runner_.options().known_bug == KnownBug::none || !(changes_code || pass.is(Pass::rewords)))
      changed |= run_pass(pass);
  }
  return changed;
}

bool Search::run_pass(const Pass& pass) {
  runner_.show(std::string(pass.name), current_->trace.metadata.totals);
  bool changed = false;
  bool deeper = true;
  for (unsigned level = 0; deeper; ++level)
    while (run_level(pass, level, deeper)) {
      changed = true;
      if (!pass.is(Pass::repeats)) break;
    }
  // Other source may need less of the host.
  if (changed && pass.is(Pass::compiles) && !pass.is(Pass::faithful))
    forget([](const Pass& other, Judgement::Kind) { return !other.is(Pass::compiles); });
  return changed;
}

bool Search::run_level(const Pass& pass, unsigned level, bool& deeper) {
  const Baseline& baseline = oracle_.baseline();
  const auto observe = [&](Trace probe, std::uint64_t calls) {
    probe.metadata.outcome = {};
    return runner_.observe(Candidate(std::move(probe)), runner_.options().replay.place.device,
                           baseline.timeout, calls);
  };
  std::optional<EditCursor> cursor;
  for (bool changed = false;; changed = true) {
    const Offer offer(pass, {current_->trace, level, observe, checker_.clang(), runner_.options().source,
                             runner_.options().guilty_work_item, runner_.options().bad_value});
    const Proposal& proposal = offer.proposal;
    deeper = proposal.deeper;
    if (!cursor)
      cursor.emplace(proposal, std::min(proposal.most_groups,
                                        oracle_.intermittent() ? most_intermittent_groups : SIZE_MAX));
    if (!advance(offer, *cursor)) return changed;
    if (is_checkpoint_due() && !checkpoint()) return true;
    if (proposal.grouping == Grouping::first) return true;
  }
}

std::shared_ptr<Candidate> Search::prepare(const Offer& offer, const Group& edits) {
  if (edits.empty()) return nullptr;
  Trace trace = offer.with_edits(edits);
  if (!checker_.complete(trace, current_->trace, offer.pass) || !oracle_.could_fail(trace, offer.pass))
    return nullptr;
  auto candidate = std::make_shared<Candidate>(std::move(trace));
  if (accepted_.contains(candidate->fingerprint) ||
      !checker_.admits(candidate->trace, current_->trace, offer.pass))
    return nullptr;
  return candidate;
}

Search::Group Search::without_refused(const Offer& offer, Group edits) const {
  std::erase_if(edits,
                [&](std::size_t edit) { return refused_.contains({offer.pass.name, offer.key(edit)}); });
  return edits;
}

void Search::speculate(const Pass& pass, const std::deque<Attempt>& window) {
  const Baseline& baseline = oracle_.baseline();
  // A search that is catching up with its journal has all the answers.
  if (!runner_.journal().has_news()) return;
  const bool runs_here = baseline.device.is_cpu() && runner_.remote_workers() == 0;
  const std::size_t idle_cores =
      usable_cores() - std::min<std::size_t>(usable_cores(), runs_here ? window.size() : 1);
  for (const Attempt& attempt : window) speculation_.check(attempt.candidate, pass, idle_cores);
  // A run that nobody asked for must neither freeze the machine nor take a time-out. Of two workers, the
  // second is better left to the checks.
  const bool is_cheap =
      !runner_.options().sync && !baseline.counts_freezes && baseline.outcome.kind() != OutcomeKind::hang;
  if (is_cheap && baseline.jobs > 2)
    speculation_.run_later_passes(current_, pass, baseline.jobs - window.size());
}

std::vector<std::future<void>> Search::look_ahead(const Offer& offer, EditCursor cursor, std::size_t idle) {
  std::vector<std::future<void>> checks;
  while (offer.pass.is(Pass::compiles) && checks.size() < idle) {
    auto edits = cursor.next(offer.proposal.count);
    if (!edits) break;
    checks.push_back(
        std::async(std::launch::async, [&, group = std::move(*edits)] { prepare(offer, group); }));
  }
  return checks;
}

std::optional<Search::Attempt> Search::start_next(const Offer& offer, EditCursor& cursor,
                                                  const std::deque<Attempt>& window) {
  std::size_t checked_ahead = 0;  // groups that idle cores have put to clang already
  for (EditCursor before = cursor; auto edits = cursor.next(offer.proposal.count); before = cursor) {
    edits = without_refused(offer, std::move(*edits));
    if (runner_.stopped() && runner_.journal().has_news()) throw Stopped();
    const std::size_t idle = oracle_.baseline().jobs - window.size() - 1;
    const auto ahead = look_ahead(offer, cursor, checked_ahead == 0 ? idle : 0);
    checked_ahead = checked_ahead == 0 ? idle : checked_ahead - 1;
    const auto candidate = prepare(offer, *edits);
    if (!candidate || std::ranges::any_of(window, [&](const Attempt& other) {
          return other.candidate->fingerprint == candidate->fingerprint;
        }))
      continue;
    return Attempt{std::move(*edits), before, cursor, candidate,
                   std::async(std::launch::async, [this, candidate, &pass = offer.pass] {
                     return oracle_.judge(*candidate, pass);
                   })};
  }
  return std::nullopt;
}

bool Search::conclude(const Offer& offer, Attempt& attempt) {
  const Judgement& judgement = attempt.judgement = attempt.running.get();
  unconfirmed_cost_ += current_ == confirmed_ ? Seconds() : judgement.cost;
  if (runner_.options().verbose)
    runner_.note(judgement_line(offer.pass, attempt.edits.size(), attempt.candidate->trace, judgement));
  if (judgement.kind == Judgement::Kind::fails) return true;
  if (attempt.edits.size() == 1 && !offer.key(attempt.edits[0]).empty())
    refused_[{offer.pass.name, offer.key(attempt.edits[0])}] = {&offer.pass, judgement.kind};
  if (judgement.outcome.failed() &&
      !same_failure({oracle_.baseline().signature}, judgement.outcome, Strictness::exact)) {
    attempt.candidate->trace.metadata.outcome = judgement.outcome;
    listener_.strayed(attempt.candidate->trace);
  }
  return false;
}

bool Search::advance(const Offer& offer, EditCursor& cursor) {
  while (true) {
    std::deque<Attempt> window;
    std::vector<Attempt> hits;
    bool is_first = true;
    do {
      while (hits.empty() && window.size() < oracle_.baseline().jobs) {
        auto attempt = start_next(offer, cursor, window);
        if (!attempt) break;
        window.push_back(std::move(*attempt));
      }
      if (window.empty()) break;
      if (std::exchange(is_first, false)) speculate(offer.pass, window);
      if (conclude(offer, window.front())) hits.push_back(std::move(window.front()));
      window.pop_front();
    } while (hits.empty() || !window.empty());
    if (hits.empty()) return false;

    const bool merged = hits.size() > 1 && offer.proposal.grouping != Grouping::first && merge(offer, hits);
    const bool taken = merged || accept(offer.pass, hits[0].candidate, hits[0].judgement);
    if (!merged && hits.size() > 1) cursor = hits[1].before;
    if (!taken) continue;
    // What stands in an edit's place afterwards comes next.
    if (offer.proposal.grouping == Grouping::singly) cursor = hits[0].before;
    return true;
  }
}

bool Search::merge(const Offer& offer, const std::vector<Attempt>& hits) {
  Group edits;
  for (const Attempt& hit : hits) edits.insert(edits.end(), hit.edits.begin(), hit.edits.end());
  std::ranges::sort(edits);
  edits.erase(std::unique(edits.begin(), edits.end()), edits.end());
  const auto candidate = prepare(offer, edits);
  if (!candidate) return false;
  const Judgement judgement = oracle_.judge(*candidate, offer.pass);
  return judgement.kind == Judgement::Kind::fails && accept(offer.pass, candidate, judgement);
}

bool Search::accept(const Pass& pass, const std::shared_ptr<Candidate>& candidate,
                    const Judgement& judgement) {
  Trace& trace = candidate->trace;
  adopt_outcome(trace, judgement.outcome);
  std::optional<Rate> rate = judgement.confirmed ? std::optional(Rate{1, 1}) : std::nullopt;
  if (!rate && oracle_.wary()) {
    rate = oracle_.confirm(*candidate);
    if (!rate) return false;
    // An edit that makes a rare failure common may have put an invalid program in its place.
    if (oracle_.is_much_more_frequent(*rate) && checker_.newly_fails_elsewhere(*candidate)) return false;
  }

  trace.store->keep_only_data_of(trace.steps);
  trace.metadata.totals = count(trace);
  auto& history = trace.metadata.reduction.history;
  if (history.back().pass == pass.name) history.pop_back();
  history.push_back({runner_.seconds(), std::string(pass.name), trace.metadata.totals});
  runner_.show(std::string(pass.name), trace.metadata.totals);
  oracle_.keep_pace(judgement);
  accepted_.insert(candidate->fingerprint);
  may_run_quicker_ |= pass.stage != Stage::polish || !pass.is(Pass::compiles);
  if (pass.stage == Stage::opening && pass.is(Pass::freezes_results) && !unfrozen_) unfrozen_ = current_;
  speculation_.start_afresh();
  current_ = candidate;
  checker_.move_to(current_);

  unconfirmed_cost_ += accepted_cost_ = judgement.cost;
  if (rate)
    confirm_current(*rate);
  else
    ++unconfirmed_hits_;
  return true;
}

bool Search::is_checkpoint_due() const {
  // A confirmation takes at most a fifth of the time.
  const Baseline& baseline = oracle_.baseline();
  if (baseline.outcome.kind() == OutcomeKind::hang) return unconfirmed_cost_ > 4 * baseline.timeout;
  const Seconds patience = std::max(Seconds(8), 4 * baseline.jobs * accepted_cost_);
  // A driver that leaks fails in a warm player for what earlier candidates did. Early checks find that out.
  return unconfirmed_cost_ > patience || std::has_single_bit(unconfirmed_hits_);
}

bool Search::checkpoint() {
  if (current_ == confirmed_) return true;
  const std::optional<Rate> rate = oracle_.confirm(*current_);
  if (!rate) {
    retreat();
    oracle_.reconsider(*confirmed_);
    return false;
  }
  confirm_current(*rate);
  return true;
}

}  // namespace clrepro
