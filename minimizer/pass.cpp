#include "minimizer/pass.h"

namespace clrepro {

void Edits::add(std::function<void(Draft&)> edit, std::string key) {
  edits_.push_back(std::move(edit));
  keys_.push_back(std::move(key));
}

Proposal Edits::propose(Grouping grouping, bool deeper) {
  const std::size_t count = edits_.size();
  auto apply = [edits = std::move(edits_)](Draft& draft, std::span<const std::size_t> chosen) {
    for (const std::size_t number : chosen) edits[number](draft);
  };
  return {grouping, count, std::move(apply), std::move(keys_), deeper};
}

}  // namespace clrepro
