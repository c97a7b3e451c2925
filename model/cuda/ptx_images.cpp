#include "model/cuda/ptx_images.h"

#include "model/cuda/packed_images.h"
#include "model/state/state.h"

namespace clrepro::cuda {

std::string image_of_part(std::string_view fatbin, const ImagePart& part) {
  const auto ptx = part.is_ptx ? unpacked(contents_of(part)) : std::nullopt;
  return ptx ? ptx->substr(0, ptx->find('\0')) + '\0' : fatbin_of(fatbin, part);
}

std::optional<std::string> ptx_in(std::string image, const Device* gpu) {
  constexpr std::uint64_t most_bytes = std::uint64_t{1} << 20;
  const auto parts = parts_of(image).value_or(std::vector<ImagePart>());
  if (!parts.empty() && file_ending(image) == "ptx") return image;
  const ImagePart* newest = nullptr;
  for (const ImagePart& part : parts)
    if (part.is_ptx && gpu && part.runs_on(architecture_named(gpu->version)) &&
        (!newest || part.architecture > newest->architecture))
      newest = &part;
  if (!newest ||
      (contents_of(*newest).unpacked_size > most_bytes && !std::ranges::all_of(parts, &ImagePart::is_ptx)))
    return std::nullopt;
  return image_of_part(image, *newest);
}

std::optional<std::string> ptx_of_module(const Trace& trace, const Call& load) {
  const auto images = load.find(Role::binary).items();
  return images.empty() ? std::nullopt : ptx_in(trace.store->read(images.front()), trace.metadata.device());
}

Trace with_ptx(Trace trace, ObjectId module) {
  for (std::size_t position = 0; position < trace.steps.size(); ++position) {
    const Call* const load = call_at(trace, position);
    if (!load || load->meaning() != Meaning::load_binary || load->result.id() != module) continue;
    if (const auto ptx = ptx_of_module(trace, *load)) {
      Call changed = *load;
      changed.replace(Role::binary, List{trace.store->put(*ptx)});
      trace.steps[position] = std::make_shared<const Step>(std::move(changed));
    }
  }
  return trace;
}

}  // namespace clrepro::cuda
