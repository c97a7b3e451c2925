// Drops the events that commands make, and with them their places in wait lists; then single waits.
#include "minimizer/pass.h"
#include "model/editing/dependencies.h"

namespace clrepro::passes {

Proposal events(const PassInput& input) {
  Edits edits;
  for_each_call(input.trace, [&](std::size_t position, const Call& call) {
    const auto waits = call.row().find(Role::wait_list);
    if (!waits || !call.row().find(Role::event)) return;
    if (input.level == 0 && !call.find(Role::event).is<Null>())
      edits.add([=](Draft& draft) { draft.edit(position).replace(Role::event, Null{}); });
    if (input.level == 0) return;
    for (const Value& event : call.args[*waits].items())
      edits.add([=](Draft& draft) {
        Call& edited = draft.edit(position);
        List others;
        std::ranges::remove_copy(edited.find(Role::wait_list).items(), std::back_inserter(others), event);
        edited.replace_list(Role::wait_list, std::move(others));
      });
  });
  return edits.propose(Grouping::halves, input.level == 0);
}

}  // namespace clrepro::passes
