#include "model/opencl/images.h"

#include "format/opencl/images.h"
#include "format/opencl/opencl.h"

namespace clrepro::opencl {
namespace {

const Value& field_of(const Value& description, ImageField field) {
  return description.items()[static_cast<std::size_t>(field)];
}

ElementType channel_element(std::uint64_t channel_type) {
  using enum ElementType::Sort;
  constexpr std::pair<std::uint64_t, ElementType> elements[] = {{CL_SNORM_INT8, {signed_fraction, 1}},
                                                                {CL_SNORM_INT16, {signed_fraction, 2}},
                                                                {CL_UNORM_INT8, {unsigned_fraction, 1}},
                                                                {CL_UNORM_INT16, {unsigned_fraction, 2}},
                                                                {CL_SIGNED_INT8, {signed_integer, 1}},
                                                                {CL_SIGNED_INT16, {signed_integer, 2}},
                                                                {CL_SIGNED_INT32, {signed_integer, 4}},
                                                                {CL_UNSIGNED_INT8, {unsigned_integer, 1}},
                                                                {CL_UNSIGNED_INT16, {unsigned_integer, 2}},
                                                                {CL_UNSIGNED_INT32, {unsigned_integer, 4}},
                                                                {CL_HALF_FLOAT, {floating, 2}},
                                                                {CL_FLOAT, {floating, 4}}};
  for (const auto& [type, element] : elements)
    if (type == channel_type) return element;
  return {};
}

std::optional<ImageShape> described_image(const Call& call) {
  const Triple format = triple_of(call.find(Role::image_format));
  ImageShape shape{.pixel = pixel_size(format[0], format[1]), .element = channel_element(format[1])};
  if (shape.pixel == 0) return std::nullopt;
  if (call.row().has(Role::width)) {
    shape.type = call.row().has(Role::depth) ? CL_MEM_OBJECT_IMAGE3D : CL_MEM_OBJECT_IMAGE2D;
    shape.region = whole_image(shape.type, call.find(Role::width).number(), call.find(Role::height).number(),
                               call.find(Role::depth).number(), 0);
    return shape;
  }
  const Value& description = call.find(Kind::image_desc);
  if (description.items().empty()) return std::nullopt;
  const auto number = [&](ImageField field) { return field_of(description, field).number(); };
  shape.type = number(ImageField::type);
  shape.region = whole_image(shape.type, number(ImageField::width), number(ImageField::height),
                             number(ImageField::depth), number(ImageField::array_size));
  return shape;
}

}  // namespace

std::optional<ImageShape> image_made_by(const Call& creation) {
  std::optional<ImageShape> shape = described_image(creation);
  if (shape) shape->extent = image_extent(shape->type, shape->pixel, shape->region, 0, 0);
  return shape;
}

void set_image_region(Call& creation, const Triple& region) {
  const std::uint64_t type = image_made_by(creation).value().type;
  const auto description = creation.row().find(Kind::image_desc);
  const auto set = [&](ImageField field, Role role, std::uint64_t value) {
    if (description)
      creation.args[*description].get<List>()->at(static_cast<std::size_t>(field)) = Number{value};
    else if (role != Role::none)
      creation.replace(role, Number{value});
  };
  set(ImageField::width, Role::width, region[0]);
  if (type == CL_MEM_OBJECT_IMAGE1D_ARRAY)
    set(ImageField::array_size, Role::none, region[1]);
  else if (type != CL_MEM_OBJECT_IMAGE1D)
    set(ImageField::height, Role::height, region[1]);
  if (type == CL_MEM_OBJECT_IMAGE2D_ARRAY) set(ImageField::array_size, Role::none, region[2]);
  if (type == CL_MEM_OBJECT_IMAGE3D) set(ImageField::depth, Role::depth, region[2]);
  set(ImageField::row_pitch, Role::host_row_pitch, 0);
  set(ImageField::slice_pitch, Role::host_slice_pitch, 0);
}

}  // namespace clrepro::opencl
