// Builds a program from its source where the application loaded a binary of it.
#include "minimizer/sources.h"
#include "model/api.h"
#include "model/dependencies.h"

namespace clrepro::passes {

Proposal origins(const Scene& scene) {
  const Trace& trace = scene.trace;
  Edits edits;
  for_each_call(trace, [&](std::size_t position, const Call& binary) {
    if (!binary.result.is<Handle>() || binary.find(Role::binary_origin).items().empty()) return;
    edits.add([&trace, &binary, position](Draft& draft) {
      const Origin origin = *read_origin(binary.find(Role::binary_origin), draft.store());
      Call& creation = draft.edit(position);
      creation = api_of(binary).load_source(binary.find(Role::context).id(), binary.result.id());
      creation.thread = binary.thread;
      creation.open = binary.open;
      set_source(creation, origin.source, draft.store());
      for_each_call(trace, [&](std::size_t at, const Call& call) {
        if (call.meaning() != Meaning::build || call.find(Role::program) != binary.result) return;
        set_options(draft.edit(at), split_options(origin.options));
        draft.edit(at).replace(Role::includes, to_value(origin.includes, draft.store()));
      });
    });
  });
  return edits.propose(Grouping::halves);
}

}  // namespace clrepro::passes
