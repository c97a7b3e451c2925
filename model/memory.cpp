#include "model/memory.h"

#include "format/opencl/opencl.h"
#include "model/dependencies.h"

namespace clrepro {

Value list_of(std::span<const std::uint64_t> numbers) {
  List list;
  for (const std::uint64_t number : numbers) list.emplace_back(Number{number});
  return list;
}

void clear_initial_data(Call& call) {
  call.edit("flags") = Number{call.arg("flags").number() & ~(CL_MEM_COPY_HOST_PTR | CL_MEM_USE_HOST_PTR)};
  call.edit("host_ptr") = Null{};
  if (const auto shape = image_shape(call)) set_image_region(call, shape->region);
}

void set_initial_data(Call& call, ObjectId block, Extent extent, Value contents) {
  clear_initial_data(call);
  call.edit("flags") = Number{call.arg("flags").number() | CL_MEM_COPY_HOST_PTR};
  call.edit("host_ptr") = Host({.block = block, .extent = extent, .contents = std::move(contents)});
}

std::optional<ImageShape> image_shape(const Call& call) {
  const Triple format = triple_of(call.arg("image_format"));
  ImageShape shape{.pixel = pixel_size(format[0], format[1])};
  if (shape.pixel == 0) return std::nullopt;
  if (call.row().find("image_width")) {
    shape.type = call.row().find("image_depth") ? CL_MEM_OBJECT_IMAGE3D : CL_MEM_OBJECT_IMAGE2D;
    shape.region = whole_image(shape.type, call.arg("image_width").number(),
                               call.arg("image_height").number(), call.arg("image_depth").number(), 0);
    return shape;
  }
  const auto fields = call.arg("image_desc").items();
  if (fields.empty() || fields.back().is<Handle>()) return std::nullopt;
  const auto field = [&](ImageField which) { return fields[static_cast<std::size_t>(which)].number(); };
  shape.type = field(ImageField::type);
  shape.region = whole_image(shape.type, field(ImageField::width), field(ImageField::height),
                             field(ImageField::depth), field(ImageField::array_size));
  return shape;
}

void set_image_region(Call& call, const Triple& region) {
  const std::uint64_t type = image_shape(call)->type;
  const auto set = [&](ImageField field, std::string_view name, std::uint64_t value) {
    if (call.row().find(name)) call.edit(name) = Number{value};
    if (call.row().find("image_desc"))
      call.edit("image_desc").get<List>()->at(static_cast<std::size_t>(field)) = Number{value};
  };
  set(ImageField::width, "image_width", region[0]);
  if (type == CL_MEM_OBJECT_IMAGE1D_ARRAY)
    set(ImageField::array_size, "", region[1]);
  else if (type != CL_MEM_OBJECT_IMAGE1D)
    set(ImageField::height, "image_height", region[1]);
  if (type == CL_MEM_OBJECT_IMAGE2D_ARRAY) set(ImageField::array_size, "", region[2]);
  if (type == CL_MEM_OBJECT_IMAGE3D) set(ImageField::depth, "image_depth", region[2]);
  set(ImageField::row_pitch, "image_row_pitch", 0);
  set(ImageField::slice_pitch, "image_slice_pitch", 0);
}

std::optional<Extent> whole_extent(const Call& creation) {
  if (const auto shape = image_shape(creation))
    return image_extent(shape->type, shape->pixel, shape->region, 0, 0);
  if (buffer_size(creation) && creation.row().find("host_ptr")) return Extent::linear(*buffer_size(creation));
  return std::nullopt;
}

Call read_all(Call& creation, ObjectId block, const Value& queue) {
  creation.edit("flags") =
      Number{creation.arg("flags").number() & ~(CL_MEM_HOST_NO_ACCESS | CL_MEM_HOST_WRITE_ONLY)};
  const auto shape = image_shape(creation);
  Call read = shape ? make_call(FunctionId::clEnqueueReadImage, {{"image", creation.result},
                                                                 {"origin", list_of(Triple{})},
                                                                 {"region", list_of(shape->region)}})
                    : make_call(FunctionId::clEnqueueReadBuffer,
                                {{"buffer", creation.result}, {"size", creation.arg("size")}});
  read.edit("command_queue") = queue;
  read.edit("blocking") = Number{CL_TRUE};
  read.edit("ptr") = Host({.block = block, .extent = *whole_extent(creation)});
  return read;
}

}  // namespace clrepro
