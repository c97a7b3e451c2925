#include "replay/opencl/player/adaptation.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/paths.h"
#include "format/opencl/calls.h"
#include "format/opencl/query.h"
#include "format/quirks.h"
#include "format/text.h"
#include "model/api.h"
#include "model/opencl/settings.h"
#include "replay/protocol.h"

namespace clrepro {
namespace {

using enum FunctionId;
using opencl::property_in;
using opencl::queue_flags;

/// The same call through another function, with the arguments that both name alike.
Call as_function(const Call& call, FunctionId function) {
  Call other = call;
  other.function = function;
  other.args = blank_call(function).args;
  for (std::size_t i = 0; i < other.args.size(); ++i) {
    const Param& param = other.row().params[i];
    const auto alike = std::ranges::find_if(call.row().params, [&](const Param& own) {
      return own.name == param.name && own.kind == param.kind;
    });
    if (alike != call.row().params.end()) other.args[i] = call.args[alike - call.row().params.begin()];
  }
  return other;
}

bool is_standard_option(std::string_view word) {
  constexpr std::string_view standard[] = {"-D",
                                           "-U",
                                           "-include",
                                           "-w",
                                           "-Werror",
                                           "-cl-std=",
                                           "-cl-single-precision-constant",
                                           "-cl-denorms-are-zero",
                                           "-cl-fp32-correctly-rounded-divide-sqrt",
                                           "-cl-opt-disable",
                                           "-cl-mad-enable",
                                           "-cl-no-signed-zeros",
                                           "-cl-unsafe-math-optimizations",
                                           "-cl-finite-math-only",
                                           "-cl-fast-relaxed-math",
                                           "-cl-kernel-arg-info",
                                           "-cl-uniform-work-group-size",
                                           "-create-library",
                                           "-enable-link-options"};
  return std::ranges::any_of(standard, [&](std::string_view start) { return word.starts_with(start); });
}

void require_that(bool holds, const std::string& lack) {
  if (!holds) throw Obstacle{"the device " + lack};
}

}  // namespace

template <class T>
T Adaptation::limit(cl_device_info key) const {
  return ask<T>(driver_.cl.clGetDeviceInfo, device_.device, key);
}

Adaptation::Adaptation(const Driver& driver, const LocalDevice& device, const Metadata& recorded,
                       const std::map<ObjectId, const LocalDevice*>& bound)
    : driver_(driver),
      device_(device),
      recorded_(recorded.device() ? *recorded.device() : device.description),
      bound_(bound),
      needed_(!same_driver(recorded_, device.description)),
      alignment_(std::max(limit<cl_uint>(CL_DEVICE_MEM_BASE_ADDR_ALIGN) / 8, 1U)),
      largest_group_(limit<std::size_t>(CL_DEVICE_MAX_WORK_GROUP_SIZE)) {
  for (const Function& row : functions(ApiName::opencl))
    offered_.push_back(!needed_ || driver.function(row, device));
}

Adaptation::~Adaptation() {
  if (context_) driver_.cl.clReleaseContext(context_);
}

void Adaptation::note(const std::string& change) {
  if (noted_.insert(change).second) send_note(notes::Adapted{change});
}

void Adaptation::replace_function(Call& call) {
  const Call was = call;
  const Value& properties = was.find(Role::properties);
  const auto setting = [&](std::uint64_t key, std::uint64_t otherwise) {
    return Number{property_in(properties, key).value_or(otherwise)};
  };
  if (was.function == clCreateCommandQueueWithProperties) {
    call = as_function(was, clCreateCommandQueue);
    call.replace(Role::flags, setting(CL_QUEUE_PROPERTIES, 0));
  } else if (was.function == clCreateSamplerWithProperties) {
    call = as_function(was, clCreateSampler);
    call.args[opencl::Position<clCreateSampler>("normalized_coords")] =
        setting(CL_SAMPLER_NORMALIZED_COORDS, CL_TRUE);
    call.args[opencl::Position<clCreateSampler>("addressing_mode")] =
        setting(CL_SAMPLER_ADDRESSING_MODE, CL_ADDRESS_CLAMP);
    call.args[opencl::Position<clCreateSampler>("filter_mode")] =
        setting(CL_SAMPLER_FILTER_MODE, CL_FILTER_NEAREST);
  } else if (was.row().name.ends_with("WithProperties") && properties.items().empty()) {
    call = as_function(was, was.row().find(Kind::image_desc) ? clCreateImage : clCreateBuffer);
  } else if (was.row().trait == Trait::barrier) {
    call = as_function(was, clEnqueueBarrierWithWaitList);
    const auto events = was.find(Role::wait_list).items();
    call.replace_list(Role::wait_list, {events.begin(), events.end()});
  } else if (was.row().trait == Trait::marker) {
    call = as_function(was, clEnqueueMarkerWithWaitList);
  }
  require_that(offered_[static_cast<std::size_t>(call.function)],
               fmt::format("lacks {}", was.row().extension.empty() ? was.row().name : was.row().extension));
  note(fmt::format("{} stands in for {}, which the driver lacks", call.row().name, was.row().name));
}

void Adaptation::adapt_devices(Call& call) {
  if (call.function == clCreateContextFromType) {
    call = as_function(call, clCreateContext);
    call.replace_list(Role::devices, {Handle{recorded_.device}});
  }
  if (call.function == clCreateContext && call.find(Role::properties).items().size() > 2) {
    call.replace(Role::properties, Null{});
    note("the context's vendor properties are left out");
  }
  if (call.find(Role::devices).items().size() < 2) return;
  List distinct;
  std::set<const LocalDevice*> seen;
  for (const Value& device : call.find(Role::devices).items())
    if (!bound_.contains(device.id()) || seen.insert(bound_.at(device.id())).second)
      distinct.push_back(device);
  if (distinct.size() < call.find(Role::devices).items().size()) note("one device stands in for several");
  call.replace_list(Role::devices, std::move(distinct));
}

void Adaptation::adapt_queue(Call& call) {
  const std::uint64_t wanted = queue_flags(call);
  if ((wanted & CL_QUEUE_ON_DEVICE) != 0)
    return require_that(limit<cl_uint>(CL_DEVICE_MAX_ON_DEVICE_QUEUES) > 0, "has no device-side queues");
  const std::uint64_t flags = wanted & limit<cl_command_queue_properties>(CL_DEVICE_QUEUE_PROPERTIES);
  if (flags != wanted)
    note(fmt::format("a queue is made without {}", constant_name(Names::queue_flags, wanted & ~flags)));
  const Value& properties = call.find(Role::properties);
  if (properties.items().size() > (wanted != 0 ? 2 : 0) &&
      !(properties.items().size() == 2 && property_in(properties, CL_QUEUE_PROPERTIES)))
    note("a queue's vendor properties are left out");
  call.replace(Role::flags, Number{flags});
  call.replace(Role::properties, List{Number{CL_QUEUE_PROPERTIES}, Number{flags}});
}

void Adaptation::check_image(const Call& call) {
  require_that(limit<cl_bool>(CL_DEVICE_IMAGE_SUPPORT) != 0, "has no images");
  const auto format = call.find(Role::image_format).items();
  const auto image = api_of(call).shape_of(call).image;
  if (!image) return;
  const cl_icd_dispatch& cl = driver_.cl;
  if (!context_) context_ = cl.clCreateContext(nullptr, 1, &device_.device, nullptr, nullptr, nullptr);
  const auto type = static_cast<cl_mem_object_type>(image->type);
  std::array<cl_image_format, 1024> formats{};
  cl_uint count = 0;
  if (cl.clGetSupportedImageFormats(context_, CL_MEM_READ_ONLY, type, formats.size(), formats.data(),
                                    &count) != CL_SUCCESS)
    return;
  require_that(std::ranges::any_of(formats,
                                   [&](const cl_image_format& known) {
                                     return known.image_channel_order == format[0].number() &&
                                            known.image_channel_data_type == format[1].number();
                                   }),
               fmt::format("has no {} of {}, {}", constant_name(Names::enumerant, type),
                           constant_name(Names::enumerant, format[0].number()),
                           constant_name(Names::enumerant, format[1].number())));
}

void Adaptation::check_limits(const Call& call) {
  const Function& row = call.row();
  if (row.trait == Trait::launch) {
    std::uint64_t group = 1;
    for (const Value& size : call.find(Role::local_size).items()) group *= size.number();
    if (group > largest_group_)
      require_that(false, fmt::format("runs work-groups of at most {} items, and the trace has one of {}",
                                      largest_group_, group));
    return;
  }
  if (row.made == ObjectType::memory || row.made == ObjectType::shared_memory) {
    const auto largest = limit<cl_ulong>(CL_DEVICE_MAX_MEM_ALLOC_SIZE);
    require_that(call.find(Role::size).number() <= largest,
                 fmt::format("allocates at most {}, and the trace needs {}", human_size(largest),
                             human_size(call.find(Role::size).number())));
  }
  if (row.meaning == Meaning::make_image) check_image(call);
  if (call.function == clSVMAlloc) {
    const std::uint64_t flags = call.find(Role::flags).number();
    const std::uint64_t needs =
        CL_DEVICE_SVM_COARSE_GRAIN_BUFFER |
        ((flags & CL_MEM_SVM_FINE_GRAIN_BUFFER) != 0 ? CL_DEVICE_SVM_FINE_GRAIN_BUFFER : 0) |
        ((flags & CL_MEM_SVM_ATOMICS) != 0 ? CL_DEVICE_SVM_ATOMICS : 0);
    require_that((limit<cl_ulong>(CL_DEVICE_SVM_CAPABILITIES) & needs) == needs,
                 needs == CL_DEVICE_SVM_COARSE_GRAIN_BUFFER ? "has no SVM" : "has no fine-grained SVM");
  }
  if (call.function == clCreatePipe)
    require_that(limit<cl_uint>(CL_DEVICE_MAX_PIPE_ARGS) > 0, "has no pipes");
  if (call.function == clCreateSubDevices)
    require_that(limit<cl_uint>(CL_DEVICE_PARTITION_MAX_SUB_DEVICES) > 1, "has no sub-devices");
  if (row.made != ObjectType::program) return;
  if (row.find(Role::intermediate))
    require_that(!ask_text(driver_.cl.clGetDeviceInfo, device_.device, CL_DEVICE_IL_VERSION).empty(),
                 "takes no SPIR-V");
  if (row.find(Role::names))
    require_that(device_.description.platform_name == recorded_.platform_name,
                 "lacks the recorded one's built-in kernels");
  if (row.meaning == Meaning::load_binary && call.find(Role::binary_origin).is<Null>())
    throw Obstacle{fmt::format(
        "the trace has a program only as a binary for {}, as built in {}; record again with --from-source",
        to_string(recorded_), printable(last_part(recorded_.library)))};
}

bool Adaptation::adapt(Call& call) {
  // Without a platform, the loader would pick its own favourite.
  if (call.function == clCreateContextFromType && call.find(Role::properties).items().empty() &&
      !call.failed())
    call.replace(Role::properties, List{Number{CL_CONTEXT_PLATFORM}, Handle{recorded_.platform}});
  if (!needed_) return true;
  const Function& row = call.row();
  if (!offered_[static_cast<std::size_t>(call.function)]) {
    const bool dispensable = row.trait == Trait::query || call.failed() || row.name.starts_with("clUnload") ||
                             (row.arity == 1 && row.params[0].type == ObjectType::device) ||
                             (row.name.starts_with("clSet") && row.name.ends_with("Callback"));
    if (dispensable) return false;
    replace_function(call);
  }
  if (call.failed() || row.trait == Trait::query || row.trait == Trait::command) return true;
  check_limits(call);
  if (row.made == ObjectType::queue) adapt_queue(call);
  if (row.made == ObjectType::context || row.trait == Trait::build) adapt_devices(call);
  return true;
}

void Adaptation::choose_group_size(Call& launch, const Kernel& kernel, cl_kernel handle) {
  // Kernels often count on no more than this.
  constexpr std::uint64_t usual_largest = 256;
  const auto global = launch.find(Role::global_size).items();
  if (!launch.find(Role::local_size).is<Null>() || global.empty() || launch.failed() ||
      !has_quirk(device_.description, QuirkKind::groups_of_one))
    return;
  if (ask<std::array<std::size_t, 3>>(driver_.cl.clGetKernelWorkGroupInfo, handle, device_.device,
                                      CL_KERNEL_COMPILE_WORK_GROUP_SIZE)[0] != 0)
    return;
  const std::uint64_t recorded_largest = limit_of(recorded_, Limit::group_size);
  std::uint64_t room =
      std::min({usual_largest, largest_group_, recorded_largest != 0 ? recorded_largest : usual_largest});
  // The application may have sized local memory by a limit that its driver gave for this kernel alone.
  for (const auto& [index, argument] : kernel.arguments)
    if (argument.value.is<Null>())
      room = std::min(room, std::max<std::uint64_t>(argument.size / sizeof(cl_float4), 2));
  List local;
  for (const Value& side : global) {
    std::uint64_t size = room;
    while (side.number() % size != 0) --size;
    local.emplace_back(Number{size});
    room /= size;
  }
  launch.replace(Role::local_size, std::move(local));
  note(fmt::format("a launch without a work-group size runs in groups of up to {} work-items, and not of one",
                   usual_largest));
}

bool Adaptation::takes_option(const std::string& option) {
  if (device_.description.platform_name == recorded_.platform_name || is_standard_option(option)) return true;
  note(fmt::format("the build option {} is left out", option));
  return false;
}

void Adaptation::check_build_log(std::string_view log) const {
  const auto lacks = [&](std::string_view extension) {
    return recorded_.extensions.find(extension) != std::string::npos &&
           device_.description.extensions.find(extension) == std::string::npos;
  };
  for (std::size_t at = log.find("requires cl_"); at != std::string_view::npos;
       at = log.find("requires cl_", at + 1)) {
    const std::string_view rest = log.substr(at + 9);
    const std::string_view extension = rest.substr(0, rest.find_first_of(" \n"));
    require_that(!lacks(extension), fmt::format("lacks {}", extension));
  }
}

}  // namespace clrepro
