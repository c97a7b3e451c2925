// Cuts a fatbin down to the one cubin, or PTX, that the GPU runs.
#include "minimizer/pass.h"
#include "model/cuda/ptx_images.h"
#include "model/state/state.h"

namespace clrepro::passes {

Proposal cuda_images(const PassInput& input) {
  const Device* const device = input.trace.metadata.device();
  Edits edits;
  for_each_call(input.trace, [&](std::size_t position, const Call& call) {
    const auto images = call.find(Role::binary).items();
    const std::string image = images.empty() ? "" : input.trace.store->read(images.front());
    auto parts = cuda::parts_of(image).value_or(std::vector<cuda::ImagePart>());
    if (parts.size() < 2 || !device) return;
    // The driver takes the newest cubin of the GPU's generation, and PTX only if there is none.
    const unsigned own = cuda::architecture_named(device->version);
    std::erase_if(parts, [&](const cuda::ImagePart& part) { return !part.runs_on(own); });
    std::ranges::stable_sort(parts, std::greater(), [](const cuda::ImagePart& part) {
      return std::pair(!part.is_ptx, part.architecture);
    });
    for (const cuda::ImagePart& part : parts)
      edits.add([position, smaller = cuda::image_of_part(image, part)](Draft& draft) {
        draft.edit(position).replace(Role::binary, List{draft.store().put(smaller)});
      });
  });
  return edits.propose(Grouping::singly);
}

}  // namespace clrepro::passes
