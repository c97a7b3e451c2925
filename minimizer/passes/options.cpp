// Drops build options.
#include "model/programs/options.h"

#include "minimizer/sources.h"

namespace clrepro::passes {

Proposal options(const PassInput& input) {
  Edits edits;
  for_each_call(input.trace, [&](std::size_t position, const Call& call) {
    for (const std::string& option : split_options(call.find(Role::options).text()))
      edits.add(
          [=](Draft& draft) {
            Call& build = draft.edit(position);
            std::vector<std::string> left = split_options(build.find(Role::options).text());
            std::erase(left, option);
            set_options(build, left);
          },
          option);
  });
  return edits.propose(Grouping::halves);
}

}  // namespace clrepro::passes
