// OpenCL's answers to the questions of model/api.h.
#include "model/api.h"

#include <cstring>

#include "format/opencl/calls.h"
#include "format/opencl/opencl.h"
#include "model/opencl/driver_macros.h"
#include "model/opencl/images.h"
#include "model/opencl/settings.h"

namespace clrepro {
namespace opencl {
namespace {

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

bool polls_complete(const Call& query) {
  const std::string_view answer = query.find(Role::answer).text();
  cl_int status = CL_QUEUED;
  if (answer.size() >= sizeof status) std::memcpy(&status, answer.data(), sizeof status);
  return query.find(Role::query).number() == CL_EVENT_COMMAND_EXECUTION_STATUS && status == CL_COMPLETE;
}

bool allows_any_pointer(const Call& setting) {
  const std::uint64_t key = setting.find(Role::index).number();
  const bool is_switch = key == CL_KERNEL_EXEC_INFO_SVM_FINE_GRAIN_SYSTEM ||
                         (key >= CL_KERNEL_EXEC_INFO_INDIRECT_HOST_ACCESS_INTEL &&
                          key <= CL_KERNEL_EXEC_INFO_INDIRECT_SHARED_ACCESS_INTEL);
  return is_switch && setting.find(Role::value).text().find_first_not_of('\0') != std::string_view::npos;
}

class OpenclApi : public Api {
 public:
  OpenclApi()
      : Api({.dialect = source::Dialect::c,
             .source_ending = ".cl",
             .driver_compiles_source = true,
             .pools_memory = false,
             .has_other_drivers = true}) {}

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
      if (shape.image && shape.image->extent) shape.size = shape.image->extent->packed_size();
      if (const Value& description = creation.find(Kind::image_desc); !description.items().empty())
        shape.parent = description.items().back().id();
    }
    return shape;
  }

  CallDetails details_of(const Call& call) const override {
    if (const auto map = call.as<Meaning::map>()) {
      const std::uint64_t flags = map[Role::map_flags].number();
      return {.reads = flags != CL_MAP_WRITE && flags != CL_MAP_WRITE_INVALIDATE_REGION,
              .writes = flags != CL_MAP_READ,
              .keeps_contents = (flags & CL_MAP_WRITE_INVALIDATE_REGION) == 0};
    }
    if (call.row().made == ObjectType::queue)
      return {.makes_unordered_queue = (queue_flags(call) & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE) != 0};
    if (call.meaning() == Meaning::set_launch_setting)
      return {.allows_any_pointer = allows_any_pointer(call)};
    if (call.status != CL_SUCCESS) return {};
    const ObjectId event = call.find(Role::subject_event).id();
    if (call.function == FunctionId::clGetEventProfilingInfo) return {.ended_event = event};
    if (call.function == FunctionId::clGetEventInfo && polls_complete(call))
      return {.polled_event = event, .ended_event = event};
    return {};
  }

  source::DriverMacros macros(std::span<const Device> devices, std::string_view options) const override {
    return driver_macros(devices, options);
  }

  std::string_view library_behind(std::string_view kernel, std::string_view source) const override {
    constexpr std::pair<std::string_view, std::string_view> marks[] = {
        {"libavfilter/opencl/", "FFmpeg"},  {"This file is part of FFmpeg", "FFmpeg"},
        {"#define ROUTINE_", "CLBlast"},    {"PYOPENCL_ELWISE_CONTINUE", "PyOpenCL"},
        {"boost_compute", "Boost.Compute"}, {"This file is part of darktable", "darktable"},
        {"ArrayFire", "ArrayFire"},         {"-D KERNEL_STATIC", "hashcat"}};
    for (const auto& [mark, library] : marks)
      if (source.find(mark) != source.npos) return library;
    return (kernel == "fft_fwd" || kernel == "fft_back") && source.find("FwdRad") != source.npos ? "clFFT"
                                                                                                 : "";
  }

  Call finish(ObjectId queue) const override {
    return make_call<FunctionId::clFinish>({{"command_queue", Handle{queue}}});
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

  std::optional<Call> set_contents(Call& creation, ObjectId queue, Value data) const override {
    if (creation.meaning() == Meaning::allocate) {
      if (data.is<Null>()) return std::nullopt;
      return blocking_copy(creation, queue, whole_allocation(creation), std::move(data));
    }
    const std::uint64_t others =
        creation.find(Role::flags).number() & ~(CL_MEM_COPY_HOST_PTR | CL_MEM_USE_HOST_PTR);
    creation.replace(Role::flags, Number{data.is<Null>() ? others : others | CL_MEM_COPY_HOST_PTR});
    creation.replace(Role::pointer, std::move(data));
    // Pitches describe the host's memory, unless the image lies in a buffer.
    if (const MemoryShape shape = shape_of(creation); shape.image && shape.parent == ObjectId{})
      set_image_region(creation, shape.image->region);
    return std::nullopt;
  }
};

}  // namespace

const Api& api() {
  static const OpenclApi answers;
  return answers;
}

}  // namespace opencl
}  // namespace clrepro
