#include "replay/accesses.h"

#include <fmt/format.h>

#include "base/text.h"

namespace clrepro {

std::string AccessReport::obstacle() const {
  if (!run.obstacle.empty() || run.outcome.kind() == OutcomeKind::ok) return run.obstacle;
  if (run.outcome.failed()) return "it ended with " + to_string(portable_part(run.outcome.signature));
  return run.outcome.call ? fmt::format("its time was up at call {}", with_commas(*run.outcome.call))
                          : "it was cut short";
}

std::vector<std::string> AccessReport::gaps() const {
  std::vector<std::string> sentences;
  sentences.reserve(unchecked.size() + guesses.size() + 1);
  for (const auto& [kernel, reason] : unchecked)
    sentences.push_back(
        fmt::format("the accesses of `{}` were not tested on the device, since {}", kernel, reason));
  for (const auto& [kernel, macro] : guesses)
    sentences.push_back(fmt::format(
        "the code of `{}` depends on the macro {}, whose value on the device is not known", kernel, macro));
  if (!obstacle().empty())
    sentences.push_back("the replay that tests accesses did not finish: " + obstacle());
  return sentences;
}

std::vector<Finding> AccessReport::findings() const {
  std::vector<Finding> found;
  std::ranges::transform(bad, std::back_inserter(found), finding_of);
  return found;
}

}  // namespace clrepro
