// How far a call's host pointers reach.
#include "base/probe.h"
#include "capture/opencl/recording.h"
#include "format/opencl/images.h"

namespace clrepro::layer {
namespace {

template <class T, class Key>
const T* target(const Invocation& call, Key key) {
  const Word address = call.get(key);
  return address != 0 && readable(address, sizeof(T)) ? pointer<const T>(address) : nullptr;
}

std::optional<Triple> triple_of(const Invocation& call, Role role) {
  const auto* sizes = target<std::array<std::size_t, 3>>(call, role);
  return sizes ? std::optional(Triple{(*sizes)[0], (*sizes)[1], (*sizes)[2]}) : std::nullopt;
}

std::optional<Extent> extent_of_new_image(const Invocation& call) {
  const ImageShape shape = shape_of_new_image(call);
  const auto* desc = target<cl_image_desc>(call, Kind::image_desc);
  return image_extent(shape.type, shape.pixel, shape.size,
                      desc ? desc->image_row_pitch : call.get(Role::host_row_pitch),
                      desc ? desc->image_slice_pitch : call.get(Role::host_slice_pitch));
}

std::optional<Extent> extent_in_image(const Objects& objects, const Invocation& call, Word row_pitch,
                                      Word slice_pitch) {
  const Object* image = objects.find(call.get(Role::memory), ObjectType::memory);
  const auto region = triple_of(call, Role::region);
  if (!image || !region || !std::ranges::equal(*region, image->image.size, std::less_equal()))
    return std::nullopt;
  return image_extent(image->image.type, image->image.pixel, *region, row_pitch, slice_pitch);
}

}  // namespace

ImageShape shape_of_new_image(const Invocation& call) {
  const auto* format = target<cl_image_format>(call, Role::image_format);
  if (!format) return {};
  ImageShape shape{.channel_order = format->image_channel_order,
                   .pixel = pixel_size(format->image_channel_order, format->image_channel_data_type)};
  if (const auto* desc = target<cl_image_desc>(call, Kind::image_desc)) {
    shape.type = desc->image_type;
    shape.size = whole_image(shape.type, desc->image_width, desc->image_height, desc->image_depth,
                             desc->image_array_size);
  } else {
    shape.type = call.row.has(Role::depth) ? CL_MEM_OBJECT_IMAGE3D : CL_MEM_OBJECT_IMAGE2D;
    shape.size =
        whole_image(shape.type, call.get(Role::width), call.get(Role::height), call.get(Role::depth), 0);
  }
  return shape;
}

std::optional<Extent> extent_of(const Objects& objects, const Invocation& call, const Param& param) {
  std::optional<Extent> extent;
  switch (param.reach) {
    case HostReach::address:
      return Extent{};
    case HostReach::new_image:
      return extent_of_new_image(call);
    case HostReach::image_region:
      return extent_in_image(objects, call, call.get(Role::host_row_pitch), call.get(Role::host_slice_pitch));
    case HostReach::linear:
      extent = Extent::linear(call.count(param));
      break;
    case HostReach::rectangle:
      if (const auto origin = triple_of(call, Role::host_origin), region = triple_of(call, Role::region);
          origin && region)
        extent = rectangle_extent(*origin, *region, call.get(Role::host_row_pitch),
                                  call.get(Role::host_slice_pitch));
      break;
  }
  // The driver will refuse a transfer that is larger than its buffer, without looking at the memory.
  const Object* buffer = objects.find(call.get(Role::memory), ObjectType::memory);
  if (!extent || !extent->sound() || (buffer && extent->packed_size() > buffer->size)) return std::nullopt;
  return extent;
}

Extent extent_of_mapping(const Objects& objects, const Invocation& call) {
  if (!call.row.has(Role::region)) return Extent::linear(call.get(Role::size));
  const auto* row_pitch = target<Native>(call, Role::host_row_pitch);
  const auto* slice_pitch = target<Native>(call, Role::host_slice_pitch);
  return extent_in_image(objects, call, row_pitch ? *row_pitch : 0, slice_pitch ? *slice_pitch : 0)
      .value_or(Extent{});
}

}  // namespace clrepro::layer
