#include "minimizer/speculation.h"

namespace clrepro {
namespace {

std::size_t count_unfinished(std::list<std::future<void>>& tasks) {
  tasks.remove_if([](const auto& task) { return task.wait_for(Seconds(0)) == std::future_status::ready; });
  return tasks.size();
}

}  // namespace

void Speculation::check(const std::shared_ptr<const Candidate>& candidate, const Pass& pass,
                        std::size_t cores) {
  if (count_unfinished(checks_) >= cores) return;
  if (auto task = checker_.first_check(candidate, pass))
    checks_.push_back(std::async(std::launch::async, std::move(task)));
}

bool Speculation::take_next_pass(const Candidate& current, const Pass& pass) {
  const std::span<const Pass> passes = all_passes(current.trace.metadata.api);
  const auto place = static_cast<std::size_t>(&pass - passes.data());
  taken_.insert(&pass);
  // The polish comes behind the main passes, and those come again behind it.
  for (std::size_t step = 1; step < passes.size(); ++step) {
    const Pass& next = passes[(place + step) % passes.size()];
    if ((next.stage != Stage::main && next.stage != Stage::polish) || !taken_.insert(&next).second) continue;
    const auto observe_nothing = [](const Trace&, std::uint64_t) { return std::nullopt; };
    offer_.emplace(next, PassInput{current.trace, 0, observe_nothing, std::nullopt});
    cursor_.emplace(offer_->proposal, SIZE_MAX);
    return true;
  }
  return false;
}

void Speculation::run_later_passes(const std::shared_ptr<const Candidate>& current, const Pass& pass,
                                   std::size_t workers) {
  if (pass.stage != Stage::main && pass.stage != Stage::polish) return;
  while (count_unfinished(runs_) < workers) {
    const auto edits =
        offer_ && &offer_->pass != &pass ? cursor_->next(offer_->proposal.count) : std::nullopt;
    if (!edits && !take_next_pass(*current, pass)) return;
    if (const auto candidate = edits ? prepare_(*offer_, *edits) : nullptr)
      runs_.push_back(std::async(std::launch::async, oracle_.first_run(candidate, offer_->pass)));
  }
}

void Speculation::start_afresh() {
  runs_.clear();
  taken_.clear();
  offer_.reset();
}

}  // namespace clrepro
