// Drops the events that commands make, and with them their places in wait lists; then single waits.
#include "minimizer/pass.h"
#include "model/dependencies.h"

namespace clrepro::passes {

Proposal events(const Scene& scene) {
  Edits edits;
  for_each_call(scene.trace, [&](std::size_t position, const Call& call) {
    const auto waits = call.row().find(Role::wait_list);
    if (!waits || !call.row().find(Role::event)) return;
    if (scene.level == 0 && !call.arg(Role::event).is<Null>())
      edits.add([=](Draft& draft) { draft.edit(position).edit("event") = Null{}; });
    if (scene.level == 0) return;
    for (const Value& event : call.args[*waits].items())
      edits.add([=, count = call.row().params[*waits].count](Draft& draft) {
        Call& edited = draft.edit(position);
        List* list = edited.args[*waits].get<List>();
        if (!list) return;
        std::erase(*list, event);
        edited.args[count] = Number{list->size()};
        if (list->empty()) edited.args[*waits] = Null{};
      });
  });
  return edits.propose(Grouping::halves, scene.level == 0);
}

}  // namespace clrepro::passes
