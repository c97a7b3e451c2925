// Builds a program from its source where the application loaded a binary of it.
#include "minimizer/sources.h"
#include "model/dependencies.h"

namespace clrepro::passes {

Proposal origins(const Scene& scene) {
  const Trace& trace = scene.trace;
  Edits edits;
  for_each_call(trace, [&](std::size_t position, const Call& binary) {
    if (!binary.result.is<Handle>() || binary.arg("origin").items().empty()) return;
    edits.add([&trace, &binary, position](Draft& draft) {
      const Origin origin = *read_origin(binary.arg("origin"), draft.store());
      Call& creation = draft.edit(position);
      creation = make_call(FunctionId::clCreateProgramWithSource, {{"context", binary.arg("context")}},
                           binary.result.id());
      creation.thread = binary.thread;
      creation.open = binary.open;
      set_source(creation, origin.source, draft.store());
      for_each_call(trace, [&](std::size_t at, const Call& call) {
        if (call.function != FunctionId::clBuildProgram || call.arg("program") != binary.result) return;
        set_options(draft.edit(at), split_options(origin.options));
        draft.edit(at).edit("includes") = to_value(origin.includes, draft.store());
      });
    });
  });
  return edits.propose(Grouping::halves);
}

}  // namespace clrepro::passes
