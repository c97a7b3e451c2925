// Objects that we did not see being made. Each is asked what it is, and recorded as the calls that make it.

#include "base/probe.h"
#include "capture/opencl/patching.h"
#include "capture/opencl/properties.h"
#include "capture/opencl/recording.h"
#include "format/opencl/query.h"

namespace clrepro::layer {
namespace {

using enum FunctionId;

struct Adoption {
  Recording& recording;
  const cl_icd_dispatch& cl;

  void record(FunctionId function, const Words& words, const void* result = nullptr) const {
    pretend(recording, cl, function, words, word(result));
  }

  /// The driver's count includes its own references, so a replay may keep the object too long, never too
  /// short.
  void retain(FunctionId function, const void* object, cl_uint references) const {
    constexpr cl_uint most = 64;
    for (cl_uint i = 1; i < std::min(references, most); ++i) record(function, {word(object)});
  }

  template <class Edit>
  void edit(const void* handle, Edit change) const {
    const std::lock_guard lock(recording.mutex);
    if (Object* object = recording.objects.find(word(handle))) change(*object);
  }

  void device(cl_platform_id platform, cl_device_id device) const;
  void context(cl_context context) const;
  void queue(cl_command_queue queue) const;
  bool memory(cl_mem memory) const;
  void image(cl_mem image, cl_mem_object_type type, Word context, Word flags, cl_mem parent) const;
  void sampler(cl_sampler sampler) const;
  void program(cl_program program) const;
  void kernel(cl_kernel kernel) const;
  void event(cl_event event) const;
};

/// With `device` null, the platform alone.
void Adoption::device(cl_platform_id platform, cl_device_id device) const {
  if (!platform) return;
  const auto texts = device_texts(cl, platform, device, unpatched(*reinterpret_cast<void**>(platform)));
  const auto type = device ? ask<cl_device_type>(cl.clGetDeviceInfo, device, CL_DEVICE_TYPE) : 0;
  const std::lock_guard lock(recording.mutex);
  Objects& objects = recording.objects;
  const auto entered = [&](Word handle, ObjectType sort) {
    const Object* known = objects.find(handle, sort);
    Object& object = known ? *objects.find(handle) : objects.add(handle, sort, objects.new_id(), &cl);
    object.children = 1;  // it is never gone
    object.flags = type;
    return static_cast<std::uint64_t>(object.id);
  };
  recording.dispatch_tables.insert(*reinterpret_cast<Native*>(platform));
  Payload& message = recording.message;
  message.add(Tag::number, entered(word(platform), ObjectType::platform));
  message.add(Tag::number, device ? entered(word(device), ObjectType::device) : 0);
  message.add(Tag::number, type);
  for (const std::string& text : texts) message.add_bytes(text);
  recording.channel.send(MessageKind::device, message);
}

void Adoption::context(cl_context context) const {
  const auto devices = ask_list<cl_device_id>(cl.clGetContextInfo, context, CL_CONTEXT_DEVICES);
  if (devices.empty()) return;
  record(clCreateContext, {0, devices.size(), word(devices.data())}, context);
  // Its count is mostly that of its children. One spare reference outlasts the usual releases.
  retain(clRetainContext, context,
         std::min(2U, ask<cl_uint>(cl.clGetContextInfo, context, CL_CONTEXT_REFERENCE_COUNT)));
}

void Adoption::queue(cl_command_queue queue) const {
  const auto about = [&](cl_command_queue_info key) {
    return ask<Word>(cl.clGetCommandQueueInfo, queue, key);
  };
  if (about(CL_QUEUE_CONTEXT) == 0) return;
  if (!drain(cl, queue))
    recording.note_gap("commands from before the recording began did not end; what they write is missing");
  record(clCreateCommandQueue, {about(CL_QUEUE_CONTEXT), about(CL_QUEUE_DEVICE), about(CL_QUEUE_PROPERTIES)},
         queue);
  retain(clRetainCommandQueue, queue,
         ask<cl_uint>(cl.clGetCommandQueueInfo, queue, CL_QUEUE_REFERENCE_COUNT));
}

void Adoption::image(cl_mem image, cl_mem_object_type type, Word context, Word flags, cl_mem parent) const {
  const auto about = [&](cl_image_info key) { return ask<std::size_t>(cl.clGetImageInfo, image, key); };
  const auto format = ask<cl_image_format>(cl.clGetImageInfo, image, CL_IMAGE_FORMAT);
  cl_image_desc desc{type,
                     about(CL_IMAGE_WIDTH),
                     about(CL_IMAGE_HEIGHT),
                     about(CL_IMAGE_DEPTH),
                     about(CL_IMAGE_ARRAY_SIZE),
                     parent && type == CL_MEM_OBJECT_IMAGE2D ? about(CL_IMAGE_ROW_PITCH) : 0};
  desc.buffer = parent;
  record(clCreateImage, {context, flags, word(&format), word(&desc)}, image);
}

bool Adoption::memory(cl_mem memory) const {
  const auto about = [&](cl_mem_info key) { return ask<Word>(cl.clGetMemObjectInfo, memory, key); };
  const auto type = ask<cl_mem_object_type>(cl.clGetMemObjectInfo, memory, CL_MEM_TYPE);
  if (type < CL_MEM_OBJECT_BUFFER || type > CL_MEM_OBJECT_PIPE) return false;
  const Word context = about(CL_MEM_CONTEXT);
  const Word all_flags = about(CL_MEM_FLAGS);
  const Word flags = all_flags & ~Word{CL_MEM_USE_HOST_PTR | CL_MEM_COPY_HOST_PTR | CL_MEM_ALLOC_HOST_PTR};
  auto* parent = pointer<_cl_mem>(about(CL_MEM_ASSOCIATED_MEMOBJECT));
  if (type == CL_MEM_OBJECT_PIPE) {
    record(clCreatePipe,
           {context, flags, ask<cl_uint>(cl.clGetPipeInfo, memory, CL_PIPE_PACKET_SIZE),
            ask<cl_uint>(cl.clGetPipeInfo, memory, CL_PIPE_MAX_PACKETS)},
           memory);
  } else if (type != CL_MEM_OBJECT_BUFFER) {
    image(memory, type, context, flags, parent);
  } else if (parent) {
    const cl_buffer_region region{static_cast<Native>(about(CL_MEM_OFFSET)),
                                  static_cast<Native>(about(CL_MEM_SIZE))};
    record(clCreateSubBuffer, {word(parent), flags, CL_BUFFER_CREATE_TYPE_REGION, word(&region)}, memory);
  } else {
    const Word host = (all_flags & CL_MEM_USE_HOST_PTR) != 0 ? about(CL_MEM_HOST_PTR) : 0;
    record(clCreateBuffer, {context, all_flags & ~Word{CL_MEM_COPY_HOST_PTR}, about(CL_MEM_SIZE), host},
           memory);
  }
  retain(clRetainMemObject, memory, ask<cl_uint>(cl.clGetMemObjectInfo, memory, CL_MEM_REFERENCE_COUNT));
  edit(memory, [&](Object& object) { object.stale = parent ? Staleness::none : Staleness::being_written; });
  return true;
}

void Adoption::sampler(cl_sampler sampler) const {
  const auto about = [&](cl_sampler_info key) { return ask<cl_uint>(cl.clGetSamplerInfo, sampler, key); };
  const cl_uint filter = about(CL_SAMPLER_FILTER_MODE);
  if (filter != CL_FILTER_NEAREST && filter != CL_FILTER_LINEAR) return;
  record(clCreateSampler,
         {ask<Word>(cl.clGetSamplerInfo, sampler, CL_SAMPLER_CONTEXT), about(CL_SAMPLER_NORMALIZED_COORDS),
          about(CL_SAMPLER_ADDRESSING_MODE), filter},
         sampler);
  retain(clRetainSampler, sampler, about(CL_SAMPLER_REFERENCE_COUNT));
}

void Adoption::program(cl_program program) const {
  const Word context = ask<Word>(cl.clGetProgramInfo, program, CL_PROGRAM_CONTEXT);
  const auto devices = ask_list<cl_device_id>(cl.clGetProgramInfo, program, CL_PROGRAM_DEVICES);
  if (context == 0 || devices.empty()) return;
  if (const std::string source = ask_text(cl.clGetProgramInfo, program, CL_PROGRAM_SOURCE); !source.empty()) {
    const char* text = source.c_str();
    record(clCreateProgramWithSource, {context, 1, word(&text)}, program);
  } else if (const auto il = ask_list<char>(cl.clGetProgramInfo, program, CL_PROGRAM_IL); il.size() > 1) {
    record(clCreateProgramWithIL, {context, word(il.data()), il.size()}, program);
  } else {
    const auto sizes = ask_list<std::size_t>(cl.clGetProgramInfo, program, CL_PROGRAM_BINARY_SIZES);
    std::vector<std::string> binaries(sizes.size());
    std::vector<char*> pointers(sizes.size());
    for (std::size_t i = 0; i < sizes.size(); ++i) pointers[i] = binaries[i].assign(sizes[i], '\0').data();
    cl.clGetProgramInfo(program, CL_PROGRAM_BINARIES, pointers.size() * sizeof(char*), pointers.data(),
                        nullptr);
    record(clCreateProgramWithBinary,
           {context, sizes.size(), word(devices.data()), word(sizes.data()), word(pointers.data())}, program);
  }
  for (cl_device_id device : devices) {
    cl_build_status status = CL_BUILD_NONE;
    cl.clGetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_STATUS, sizeof status, &status, nullptr);
    if (status != CL_BUILD_SUCCESS) continue;
    const std::string options = ask_text(cl.clGetProgramBuildInfo, program, device, CL_PROGRAM_BUILD_OPTIONS);
    const bool compiled = ask<cl_uint>(cl.clGetProgramBuildInfo, program, device, CL_PROGRAM_BINARY_TYPE) ==
                          CL_PROGRAM_BINARY_TYPE_COMPILED_OBJECT;
    record(compiled ? clCompileProgram : clBuildProgram, {word(program), 0, 0, word(options.c_str())});
    break;
  }
  note_program_variables(recording, cl, word(program), GapScope::recording);
  retain(clRetainProgram, program, ask<cl_uint>(cl.clGetProgramInfo, program, CL_PROGRAM_REFERENCE_COUNT));
}

void Adoption::kernel(cl_kernel kernel) const {
  const std::string name = ask_text(cl.clGetKernelInfo, kernel, CL_KERNEL_FUNCTION_NAME);
  if (name.empty()) return;
  record(clCreateKernel, {ask<Word>(cl.clGetKernelInfo, kernel, CL_KERNEL_PROGRAM), word(name.c_str())},
         kernel);
  retain(clRetainKernel, kernel, ask<cl_uint>(cl.clGetKernelInfo, kernel, CL_KERNEL_REFERENCE_COUNT));
  const auto count = ask<cl_uint>(cl.clGetKernelInfo, kernel, CL_KERNEL_NUM_ARGS);
  edit(kernel, [&](Object& object) {
    object.arguments.assign(count, {.missed = KernelArgument::Missed::set_earlier});
  });
}

/// A command from before has ended by the time that its queue is adopted, so a user event can stand for it.
void Adoption::event(cl_event event) const {
  const Word context = ask<Word>(cl.clGetEventInfo, event, CL_EVENT_CONTEXT);
  if (context == 0) return;
  const bool is_users =
      ask<cl_command_type>(cl.clGetEventInfo, event, CL_EVENT_COMMAND_TYPE) == CL_COMMAND_USER;
  const auto status = [&] {
    return ask<cl_int>(cl.clGetEventInfo, event, CL_EVENT_COMMAND_EXECUTION_STATUS);
  };
  if (!is_users && status() > CL_COMPLETE)
    adopt(recording, cl, ask<Word>(cl.clGetEventInfo, event, CL_EVENT_COMMAND_QUEUE), ObjectType::queue);
  record(clCreateUserEvent, {context}, event);
  if (!is_users || status() <= CL_COMPLETE)
    record(clSetUserEventStatus, {word(event), static_cast<cl_uint>(std::min(status(), CL_COMPLETE))});
  retain(clRetainEvent, event, ask<cl_uint>(cl.clGetEventInfo, event, CL_EVENT_REFERENCE_COUNT));
}

/// Every object starts with a pointer to its driver's dispatch table.
bool is_stranger(Recording& recording, Word handle) {
  const std::lock_guard lock(recording.mutex);
  if (handle == 0 || handle % sizeof(Native) != 0 || recording.objects.find(handle) ||
      !readable_now(handle, sizeof(Native)))
    return false;
  const Word table = *pointer<Native>(handle);
  return recording.dispatch_tables.contains(table) || unpatched(pointer(table));
}

}  // namespace

void adopt(Recording& recording, const cl_icd_dispatch& cl, Word handle, ObjectType type) {
  if (!is_stranger(recording, handle)) return;
  const std::lock_guard lock(recording.adoption);
  if (!is_stranger(recording, handle)) return;
  const Adoption adoption{recording, cl};
  switch (type) {
    case ObjectType::platform:
      return adoption.device(pointer<_cl_platform_id>(handle), nullptr);
    case ObjectType::device:
      return adoption.device(
          ask<cl_platform_id>(cl.clGetDeviceInfo, pointer<_cl_device_id>(handle), CL_DEVICE_PLATFORM),
          pointer<_cl_device_id>(handle));
    case ObjectType::context:
      return adoption.context(pointer<_cl_context>(handle));
    case ObjectType::queue:
      return adoption.queue(pointer<_cl_command_queue>(handle));
    case ObjectType::program:
      return adoption.program(pointer<_cl_program>(handle));
    case ObjectType::kernel:
      return adoption.kernel(pointer<_cl_kernel>(handle));
    case ObjectType::event:
      return adoption.event(pointer<_cl_event>(handle));
    case ObjectType::sampler:
      return adoption.sampler(pointer<_cl_sampler>(handle));
    default:  // a memory object, or a kernel's argument
      if (type != ObjectType::command_buffer && !adoption.memory(pointer<_cl_mem>(handle)))
        adoption.sampler(pointer<_cl_sampler>(handle));
  }
}

void adopt_arguments(Recording& recording, const Invocation& call) {
  const bool all = recording.adopting;
  if (!all && (call.row.is_command() || call.row.meaning == Meaning::set_argument)) return;
  for (std::size_t i = 0; i < call.row.arity; ++i) {
    const Param& param = call.row.params[i];
    const Word value = call.words[i];
    if (value == 0 || (recording.dormant && param.type == ObjectType::event)) continue;
    if (param.kind == Kind::properties && call.row.made == ObjectType::context)
      adopt(recording, call.cl, property_value(call, CL_CONTEXT_PLATFORM), ObjectType::platform);
    if (!all && param.type != ObjectType::platform && param.type != ObjectType::device) continue;
    if (param.kind == Kind::handle) adopt(recording, call.cl, value, param.type);
    if (param.kind == Kind::handles)
      for (const Word handle : call.array(i)) adopt(recording, call.cl, handle, param.type);
    if (param.kind == Kind::argument && call.count(param) == sizeof(Native) &&
        readable(value, sizeof(Native)))
      adopt(recording, call.cl, *pointer<Native>(value), ObjectType::none);
    if (param.kind == Kind::image_desc && readable(value, sizeof(cl_image_desc)))
      adopt(recording, call.cl, word(pointer<cl_image_desc>(value)->buffer), ObjectType::memory);
  }
}

void inspect_devices(Recording& recording, const Invocation& call) {
  const bool makes_context = call.row.made == ObjectType::context;
  const auto list = call.row.find(Kind::makes_many);
  std::vector<Native> found;
  if (makes_context)
    found = ask_list<Native>(call.cl.clGetContextInfo, pointer<_cl_context>(call.result), CL_CONTEXT_DEVICES);
  else
    found.assign(call.made_list().begin(), call.made_list().end());
  for (const Word handle : found) {
    std::unique_lock lock(recording.mutex);
    recording.dispatch_tables.insert(*pointer<Native>(handle));
    lock.unlock();
    adopt(recording, call.cl, handle, makes_context ? ObjectType::device : call.row.params[*list].type);
    lock.lock();
    const Object* device = makes_context ? recording.objects.find(handle) : nullptr;
    while (device && device->parent) device = device->parent.get();
    if (!device) continue;
    recording.on_cpu = recording.on_cpu && device->flags == CL_DEVICE_TYPE_CPU;
    recording.channel.send(MessageKind::device_used, {static_cast<std::uint64_t>(device->id)});
  }
}

}  // namespace clrepro::layer
