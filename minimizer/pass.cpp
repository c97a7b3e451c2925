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

std::span<const Pass> all_passes(ApiName api) {
  using enum Pass::Property;
#define PASS(name, stage, properties) {#name, Stage::stage, properties, passes::name},
  static const std::vector<Pass> for_opencl = {
#include "minimizer/passes/passes.def"
  };
  static const std::vector<Pass> for_cuda = {
#include "minimizer/cuda/passes.def"
  };
#undef PASS
  return api == ApiName::cuda ? for_cuda : for_opencl;
}

}  // namespace clrepro
