// How far a call's host pointers reach.
#include "capture/opencl/probe.h"
#include "capture/opencl/recording.h"

namespace clrepro {
namespace {

template <class T>
const T* target(const Invocation& call, std::string_view name) {
  const Word address = call.get(name);
  return address != 0 && readable(address, sizeof(T)) ? pointer<const T>(address) : nullptr;
}

std::optional<Extent> extent_of_new_image(const Invocation& call) {
  const ImageShape shape = shape_of_new_image(call);
  const auto* desc = target<cl_image_desc>(call, "image_desc");
  return image_extent(shape.type, shape.pixel, shape.size,
                      desc ? desc->image_row_pitch : call.get("image_row_pitch"),
                      desc ? desc->image_slice_pitch : call.get("image_slice_pitch"));
}

std::optional<Extent> extent_in_image(const Objects& objects, const Invocation& call, Word row_pitch,
                                      Word slice_pitch) {
  const Object* image = objects.find(call.get("image"), ObjectType::memory);
  const auto* region = target<Triple>(call, "region");
  if (!image || !region || !std::ranges::equal(*region, image->image.size, std::less_equal()))
    return std::nullopt;
  return image_extent(image->image.type, image->image.pixel, *region, row_pitch, slice_pitch);
}

}  // namespace

ImageShape shape_of_new_image(const Invocation& call) {
  const auto* format = target<cl_image_format>(call, "image_format");
  if (!format) return {};
  ImageShape shape{.channel_order = format->image_channel_order,
                   .pixel = pixel_size(format->image_channel_order, format->image_channel_data_type)};
  if (const auto* desc = target<cl_image_desc>(call, "image_desc")) {
    shape.type = desc->image_type;
    shape.size = whole_image(shape.type, desc->image_width, desc->image_height, desc->image_depth,
                             desc->image_array_size);
  } else {
    shape.type = call.row.find("image_depth") ? CL_MEM_OBJECT_IMAGE3D : CL_MEM_OBJECT_IMAGE2D;
    shape.size = whole_image(shape.type, call.get("image_width"), call.get("image_height"),
                             call.get("image_depth"), 0);
  }
  return shape;
}

std::optional<Extent> extent_of(const Objects& objects, const Invocation& call, const Param& param) {
  std::optional<Extent> extent;
  switch (param.rule) {
    case Rule::address:
      return Extent{};
    case Rule::new_image:
      return extent_of_new_image(call);
    case Rule::image_region:
      return extent_in_image(objects, call, call.get("row_pitch"), call.get("slice_pitch"));
    case Rule::linear:
      extent = Extent::linear(call.count(param));
      break;
    case Rule::rectangle:
      if (const auto *origin = target<Triple>(call, "host_origin"), *region = target<Triple>(call, "region");
          origin && region)
        extent = rectangle_extent(*origin, *region, call.get("host_row_pitch"), call.get("host_slice_pitch"));
      break;
  }
  // The driver will refuse a transfer that is larger than its buffer, without looking at the memory.
  const Object* buffer = objects.find(call.get("buffer"), ObjectType::memory);
  if (!extent || !extent->sound() || (buffer && extent->packed_size() > buffer->size)) return std::nullopt;
  return extent;
}

Extent extent_of_mapping(const Objects& objects, const Invocation& call) {
  if (!call.row.find("image")) return Extent::linear(call.get("size"));
  const auto* row_pitch = target<Word>(call, "image_row_pitch");
  const auto* slice_pitch = target<Word>(call, "image_slice_pitch");
  return extent_in_image(objects, call, row_pitch ? *row_pitch : 0, slice_pitch ? *slice_pitch : 0)
      .value_or(Extent{});
}

}  // namespace clrepro
