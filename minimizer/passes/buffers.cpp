// Shrinks buffers, first those of one size together, and the local memory given to kernels.
#include <fmt/core.h>

#include "minimizer/pass.h"
#include "minimizer/shrinking.h"
#include "model/dependencies.h"

namespace clrepro::passes {

Proposal buffers(const Scene& scene) {
  constexpr std::uint64_t least = 4;
  const Trace& trace = scene.trace;
  std::map<std::pair<std::uint64_t, ObjectId>, std::vector<std::size_t>> groups;
  Edits edits;
  for_each_call(trace, [&](std::size_t position, const Call& call) {
    if (const auto size = buffer_size(call); size && !call.failed())
      groups[{*size, scene.level == 0 ? ObjectId{} : call.result.id()}].push_back(position);
    if (scene.level == 0 || call.function != FunctionId::clSetKernelArg || !call.arg("arg_value").is<Null>())
      return;
    // Eight bytes may be a null buffer.
    for (const std::uint64_t size : ladder(call.arg("arg_size").number(), 16))
      edits.add([=](Draft& draft) {
        Value& value = draft.edit(position).edit("arg_size");
        value = Number{std::min(value.number(), size)};
      });
  });
  for (const auto& [key, positions] : groups) {
    if (scene.level == 0 && positions.size() == 1) continue;
    for (const std::uint64_t size : ladder(key.first, least))
      edits.add(
          [&trace, all = positions, size](Draft& draft) {
            for (const std::size_t position : all) shrink_buffer(draft, trace, position, size);
          },
          fmt::format("{} {}", static_cast<std::uint64_t>(key.second), size));
  }
  return edits.propose(Grouping::singly, scene.level == 0);
}

}  // namespace clrepro::passes
