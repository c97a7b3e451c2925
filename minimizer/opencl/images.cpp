// Shrinks images, keeping their first corner, and trims the commands that touch them.
#include "model/opencl/images.h"

#include <fmt/core.h>

#include <algorithm>

#include "format/opencl/images.h"
#include "minimizer/pass.h"
#include "minimizer/shrinking.h"

namespace clrepro::passes {
namespace {

void crop(Call& call, const ImageShape& shape, const Triple& from, const Triple& to, ChunkStore& store) {
  const auto* host = call.find(Role::pointer).get<Host>();
  const auto extent = image_extent(shape.type, shape.pixel, to, 0, 0);
  if (!host || !extent) return;
  HostRange range = **host;
  range.extent = *extent;
  if (range.contents.data_size() == from[0] * from[1] * from[2] * shape.pixel) {
    const std::string all = store.read(range.contents);
    std::string corner;
    for (std::uint64_t z = 0; z < to[2]; ++z)
      for (std::uint64_t y = 0; y < to[1]; ++y)
        corner.append(all, (z * from[1] + y) * from[0] * shape.pixel, to[0] * shape.pixel);
    range.contents = store.put(corner);
  } else {
    range.contents = Null{};
  }
  call.replace(Role::pointer, Host(std::move(range)));
}

Triple within(Triple region, std::uint64_t side) {
  for (std::uint64_t& length : region) length = std::min(length, side);
  return region;
}

void shrink_image(Draft& draft, const Trace& trace, std::size_t position, std::uint64_t side) {
  Call& creation = draft.edit(position);
  const ImageShape shape = opencl::image_made_by(creation).value();
  opencl::set_image_region(creation, within(shape.region, side));
  crop(creation, shape, shape.region, within(shape.region, side), draft.store());

  for_each_call(trace, [&](std::size_t at, const Call& call) {
    if (!call.find(Role::region).is<List>() || std::ranges::count(call.args, creation.result) == 0) return;
    Call& command = draft.edit(at);
    const Triple region = triple_of(command.find(Role::region));
    command.replace(Role::region, list_of(within(region, side)));
    for (const Role origin : {Role::origin, Role::source_origin, Role::destination_origin})
      command.replace(origin, list_of(Triple{}));
    if (command.meaning() != Meaning::read && command.meaning() != Meaning::write) return;
    for (const Role pitch : {Role::host_row_pitch, Role::host_slice_pitch}) command.replace(pitch, Number{0});
    crop(command, shape, region, within(region, side), draft.store());
  });
}

}  // namespace

Proposal images(const PassInput& input) {
  const Trace& trace = input.trace;
  Edits edits;
  for_each_call(trace, [&](std::size_t position, const Call& call) {
    if (call.meaning() != Meaning::make_image || !call.result.is<Handle>()) return;
    const MemoryShape shape = api_of(call).shape_of(call);
    if (!shape.image || shape.parent != ObjectId{}) return;
    for (const std::uint64_t side : ladder(std::ranges::max(shape.image->region), 1))
      edits.add([&trace, position, side](Draft& draft) { shrink_image(draft, trace, position, side); },
                fmt::format("{} {}", static_cast<std::uint64_t>(call.result.id()), side));
  });
  return edits.propose(Grouping::singly);
}

}  // namespace clrepro::passes
