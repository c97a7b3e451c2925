// OpenCL's answers to the questions of model/api.h.
#include "model/api.h"

#include <cstring>

#include "format/opencl/calls.h"
#include "format/opencl/opencl.h"
#include "model/opencl/settings.h"

namespace clrepro {
namespace opencl {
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

std::optional<ImageShape> image_made_by(const Call& call) {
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

/// A pointer to all of the allocation that the call makes.
Value whole_allocation(const Call& creation) {
  const auto* made = creation.result.get<Host>();
  return Host({.block = creation.result.id(),
               .address = made ? (*made)->address : 0,
               .extent = Extent::linear(creation.find(Role::size).number())});
}

/// With the function of the extension that the allocation comes from.
Call blocking_copy(const Call& allocation, ObjectId queue, Value destination, Value source) {
  Call copy = blank_call(allocation.function == FunctionId::clSVMAlloc ? FunctionId::clEnqueueSVMMemcpy
                                                                       : FunctionId::clEnqueueMemcpyINTEL);
  copy.replace(Role::queue, Handle{queue});
  copy.replace(Role::blocking, Number{CL_TRUE});
  copy.replace(Role::destination_pointer, std::move(destination));
  copy.replace(Role::source_pointer, std::move(source));
  copy.replace(Role::size, allocation.find(Role::size));
  return copy;
}

class OpenclApi : public Api {
 public:
  MemoryShape shape_of(const Call& creation) const override {
    const std::uint64_t flags = creation.find(Role::flags).number();
    MemoryShape shape{.size = creation.find(Role::size).number(),
                      .read_only = (flags & CL_MEM_READ_ONLY) != 0,
                      .host_reads = (flags & (CL_MEM_HOST_NO_ACCESS | CL_MEM_HOST_WRITE_ONLY)) == 0,
                      .host_writes = (flags & (CL_MEM_HOST_NO_ACCESS | CL_MEM_HOST_READ_ONLY)) == 0};
    if (creation.meaning() == Meaning::allocate) {
      shape.host_visible = creation.function == FunctionId::clSVMAlloc
                               ? (flags & CL_MEM_SVM_FINE_GRAIN_BUFFER) != 0
                               : creation.function != FunctionId::clDeviceMemAllocINTEL;
    } else if (const auto part = creation.as<Meaning::make_sub_buffer>()) {
      const Triple range = triple_of(part[Role::sub_range]);
      shape.parent = part[Role::memory].id();
      shape.offset = range[0];
      shape.size = range[1];
    } else {
      shape.lent = (flags & CL_MEM_USE_HOST_PTR) != 0;
      shape.image = image_made_by(creation);
      if (const auto extent = shape.image ? tight_extent(*shape.image) : std::nullopt)
        shape.size = extent->packed_size();
      if (const Value& description = creation.find(Kind::image_desc); !description.items().empty())
        shape.parent = field_of(description, ImageField::memory).id();
    }
    return shape;
  }

  MapAccess access_of(const Call& map) const override {
    const std::uint64_t flags = map.find(Role::map_flags).number();
    return {.reads = flags != CL_MAP_WRITE && flags != CL_MAP_WRITE_INVALIDATE_REGION,
            .writes = flags != CL_MAP_READ,
            .keeps_contents = (flags & CL_MAP_WRITE_INVALIDATE_REGION) == 0};
  }

  bool makes_unordered_queue(const Call& creation) const override {
    return (queue_flags(creation) & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE) != 0;
  }

  std::optional<ObjectId> polled_event(const Call& query) const override {
    if (query.function != FunctionId::clGetEventInfo || query.status != CL_SUCCESS ||
        query.find(Role::query).number() != CL_EVENT_COMMAND_EXECUTION_STATUS)
      return std::nullopt;
    const std::string_view answer = query.find(Role::answer).text();
    cl_int status = CL_QUEUED;
    if (answer.size() >= sizeof status) std::memcpy(&status, answer.data(), sizeof status);
    return status == CL_COMPLETE ? std::optional(query.find(Role::subject_event).id()) : std::nullopt;
  }

  std::optional<ObjectId> ended_event(const Call& query) const override {
    const bool has_times =
        query.function == FunctionId::clGetEventProfilingInfo && query.status == CL_SUCCESS;
    return has_times ? query.find(Role::subject_event).id() : polled_event(query);
  }

  bool means_out_of_memory(const Outcome& outcome) const override {
    const int code = outcome.kind() == OutcomeKind::api_error ? outcome.signature.code : 0;
    const auto says = [&](std::string_view words) {
      return outcome.signature.text.find(words) != std::string::npos;
    };
    return code == CL_OUT_OF_HOST_MEMORY || code == CL_OUT_OF_RESOURCES ||
           code == CL_MEM_OBJECT_ALLOCATION_FAILURE || says("alloc") || says("out of memory");
  }

  bool allows_any_pointer(const Call& setting) const override {
    const std::uint64_t key = setting.find(Role::index).number();
    const bool is_switch = key == CL_KERNEL_EXEC_INFO_SVM_FINE_GRAIN_SYSTEM ||
                           (key >= CL_KERNEL_EXEC_INFO_INDIRECT_HOST_ACCESS_INTEL &&
                            key <= CL_KERNEL_EXEC_INFO_INDIRECT_SHARED_ACCESS_INTEL);
    return is_switch && setting.find(Role::value).text().find_first_not_of('\0') != std::string_view::npos;
  }

  Call finish(ObjectId queue) const override {
    return make_call<FunctionId::clFinish>({{"command_queue", Handle{queue}}});
  }

  Call blank(Meaning meaning, ObjectId made) const override {
    return blank_call(std::ranges::find(functions(), meaning, &Function::meaning)->id, made);
  }

  Call read_all(Call& creation, ObjectId queue, ObjectId block) const override {
    const MemoryShape shape = shape_of(creation);
    const Value destination = Host({.block = block, .extent = whole_extent(shape).value()});
    if (creation.meaning() == Meaning::allocate)
      return blocking_copy(creation, queue, destination, whole_allocation(creation));
    creation.replace(Role::flags, Number{creation.find(Role::flags).number() &
                                         ~(CL_MEM_HOST_NO_ACCESS | CL_MEM_HOST_WRITE_ONLY)});
    Call read = shape.image ? make_call<FunctionId::clEnqueueReadImage>(
                                  {{"origin", list_of(Triple{})}, {"region", list_of(shape.image->region)}})
                            : make_call<FunctionId::clEnqueueReadBuffer>({{"size", Number{shape.size}}});
    const auto any_read = read.as<Meaning::read>();
    any_read[Role::queue] = Handle{queue};
    any_read[Role::memory] = creation.result;
    any_read[Role::blocking] = Number{CL_TRUE};
    any_read[Role::pointer] = destination;
    return read;
  }

  Call write_all(const Call& creation, ObjectId queue, const Host& data) const override {
    return blocking_copy(creation, queue, whole_allocation(creation), data);
  }

  void set_initial_data(Call& creation, Value data) const override {
    const std::uint64_t others =
        creation.find(Role::flags).number() & ~(CL_MEM_COPY_HOST_PTR | CL_MEM_USE_HOST_PTR);
    creation.replace(Role::flags, Number{data.is<Null>() ? others : others | CL_MEM_COPY_HOST_PTR});
    creation.replace(Role::pointer, std::move(data));
    // Pitches describe the host's memory, unless the image lies in a buffer.
    if (const MemoryShape shape = shape_of(creation); shape.image && shape.parent == ObjectId{})
      set_image_region(creation, shape.image->region);
  }

  void set_image_region(Call& creation, const Triple& region) const override {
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
};

}  // namespace

const Api& api() {
  static const OpenclApi answers;
  return answers;
}

}  // namespace opencl
}  // namespace clrepro
