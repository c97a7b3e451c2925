// Cuts a compiled module down to the code that the GPU runs.
#include "minimizer/pass.h"
#include "model/cuda/packed_images.h"
#include "model/cuda/ptx_images.h"
#include "model/state/state.h"

namespace clrepro::passes {

// Keeps one cubin of a fatbin, or its PTX.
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

// A library's cubin can hold a thousand kernels, and the trace asks for one.
Proposal cuda_other_kernels(const PassInput& input) {
  // A smaller image adds too little to a ticket to be worth a replay.
  constexpr std::size_t smallest_image = 64 << 10;
  std::set<std::string, std::less<>> needed;
  for_each_call(input.trace,
                [&](std::size_t, const Call& call) { needed.emplace(call.find(Role::name).text()); });
  Edits edits;
  for_each_call(input.trace, [&](std::size_t position, const Call& call) {
    const auto images = call.find(Role::binary).items();
    // A module that has its source is compiled anew when that shrinks.
    if (images.empty() || !call.find(Role::binary_origin).is<Null>()) return;
    const std::string image = input.trace.store->read(images.front());
    if (image.size() < smallest_image) return;
    if (auto emptied = cuda::with_other_kernels_emptied(image, needed))
      edits.add([position, smaller = std::move(*emptied)](Draft& draft) {
        draft.edit(position).replace(Role::binary, List{draft.store().put(smaller)});
      });
  });
  return edits.propose(Grouping::halves);
}

}  // namespace clrepro::passes
