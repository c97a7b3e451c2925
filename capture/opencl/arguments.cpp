// A call's arguments as values, written once for each kind of parameter.
#include <cstring>

#include "base/probe.h"
#include "capture/opencl/properties.h"
#include "capture/opencl/recording.h"
#include "format/limits.h"

namespace clrepro::layer {
namespace {

void add_handle(Recording& recording, Word handle) {
  if (handle == 0) return recording.message.add(Tag::null);
  const Object* object = recording.objects.find(handle);
  object ? recording.message.add(Tag::handle, object->id) : recording.message.add_invalid(handle);
}

void add_text(Payload& message, Word address) {
  if (address == 0) return message.add(Tag::null);
  const auto text = readable_text(address);
  text ? message.add_bytes(*text) : message.add_invalid(address);
}

void add_copied(Recording& recording, Word address, std::uint64_t size) {
  if (size > max_whole_size || !readable(address, size)) return recording.message.add_invalid(address);
  recording.channel.add_data(recording.message, address, Extent::linear(size), Chunking::as_source);
}

/// A list of what `add` makes of each word, with its position.
template <class Add>
void add_array(Payload& message, const Invocation& call, std::size_t position, Add add) {
  const std::span<const Native> items = call.array(position);
  if (items.size() != call.count(call.row.params[position])) return message.add_invalid(call.words[position]);
  message.add(Tag::list, items.size());
  for (std::size_t i = 0; i < items.size(); ++i) add(items[i], i);
}

void add_narrow_numbers(Payload& message, Word address, std::uint64_t count) {
  if (count > chunk_size || !readable(address, count * sizeof(cl_uint))) return message.add_invalid(address);
  message.add(Tag::list, count);
  for (const cl_uint number : std::span(pointer<cl_uint>(address), count)) message.add(Tag::number, number);
}

void add_properties(Recording& recording, const Invocation& call) {
  const auto words = read_properties(call);
  if (!words) return recording.message.add_invalid(call.get(Kind::properties));
  recording.message.add(Tag::list, words->size());
  for (std::size_t i = 0; i < words->size(); ++i) {
    const Word value = (*words)[i];
    if (recording.objects.find(value) || (i % 2 == 1 && (*words)[i - 1] == CL_CONTEXT_PLATFORM))
      add_handle(recording, value);
    else
      recording.message.add(Tag::number, value);
  }
}

void add_image_desc(Recording& recording, Word address) {
  if (!readable(address, sizeof(cl_image_desc))) return recording.message.add_invalid(address);
  const auto& desc = *pointer<cl_image_desc>(address);
  const std::initializer_list<std::uint64_t> numbers = {
      desc.image_type,        desc.image_width,      desc.image_height,
      desc.image_depth,       desc.image_array_size, desc.image_row_pitch,
      desc.image_slice_pitch, desc.num_mip_levels,   desc.num_samples};
  recording.message.add(Tag::list, numbers.size() + 1);
  for (const std::uint64_t number : numbers) recording.message.add(Tag::number, number);
  add_handle(recording, word(desc.buffer));
}

void add_sources(Recording& recording, const Invocation& call, std::size_t position) {
  const std::span<const Native> lengths = call.array(*call.row.find(Kind::lengths));
  const bool are_texts = call.row.meaning == Meaning::load_source;
  add_array(recording.message, call, position, [&](Word address, std::size_t i) {
    if (address == 0) return recording.message.add(Tag::null);
    const std::uint64_t length = i < lengths.size() ? lengths[i] : 0;
    if (length != 0 || !are_texts) return add_copied(recording, address, length);
    const auto text = readable_text(address);
    text ? add_copied(recording, address, text->size()) : recording.message.add_invalid(address);
  });
}

void add_kernel_argument(Recording& recording, Word address, std::uint64_t size) {
  if (const auto* object = object_in_argument(recording.objects, address, size))
    return recording.message.add(Tag::handle, (*object)->id);
  add_copied(recording, address, size);
}

std::uint64_t size_of_bytes(const Recording& recording, const Invocation& call, const Param& param) {
  const Object* image = param.count < 0 ? recording.objects.find(call.get(Role::memory)) : nullptr;
  return image && image->image.channel_order == CL_DEPTH ? sizeof(cl_float) : call.count(param);
}

void add_shared_pointer(Recording& recording, Invocation& call, const Param& param, Word address) {
  if (address == 0) return recording.message.add(Tag::null);
  recording.memory.add_shared_pointer(recording.message, address);
  // With a callback, it is the callback that frees.
  if (param.access == Access::releases && call.get(Kind::callback) == 0)
    recording.memory.free_shared(address, call.hold().removed);
}

void add_host(Recording& recording, Invocation& call, const Param& param, Word address) {
  HostMemory& memory = recording.memory;
  Payload& message = recording.message;
  if (param.reach == HostReach::address) {
    if (call.row.meaning == Meaning::map) memory.touch_shared(address, call.get(Role::size));
    return call.row.meaning == Meaning::unmap ? memory.add_unmapped(message, address, call.hold().removed)
                                              : add_shared_pointer(recording, call, param, address);
  }
  const auto extent = extent_of(recording.objects, call, param);
  call.unmeasured |= !extent;
  if (!extent) return message.add_invalid(address);
  if (param.access == Access::writes) return memory.add_destination(message, address, *extent);
  if (call.row.made == ObjectType::memory && (call.get(Role::flags) & CL_MEM_USE_HOST_PTR) != 0)
    call.hold().backing = memory.add_backing(message, address, *extent);
  else
    memory.add_source(message, address, *extent);
}

/// cl_arm_shared_virtual_memory is recorded as the core functions, whose keys differ.
Word core_launch_setting(Word key) {
  if (key == CL_KERNEL_EXEC_INFO_SVM_PTRS_ARM) return CL_KERNEL_EXEC_INFO_SVM_PTRS;
  return key == CL_KERNEL_EXEC_INFO_SVM_FINE_GRAIN_SYSTEM_ARM ? CL_KERNEL_EXEC_INFO_SVM_FINE_GRAIN_SYSTEM
                                                              : key;
}

}  // namespace

// Argument info is often not to be had, so bytes of a handle's size are taken for one if they equal one of an
// object that can be an argument.
const std::shared_ptr<Object>* object_in_argument(const Objects& objects, Word address, std::uint64_t size) {
  if (size != sizeof(Native) || address == 0 || !readable(address, size)) return nullptr;
  Native value = 0;
  std::memcpy(&value, pointer(address), sizeof value);
  const std::shared_ptr<Object>& object = objects.share(value);
  const bool fits =
      object && (object->type == ObjectType::memory || object->type == ObjectType::sampler ||
                 (object->type == ObjectType::queue && (object->flags & CL_QUEUE_ON_DEVICE) != 0));
  return fits ? &object : nullptr;
}

void add_argument(Recording& recording, Invocation& call, std::size_t position) {
  Payload& message = recording.message;
  const Param& param = call.row.params[position];
  const Word value = call.words[position];
  if (param.kind == Kind::number) {
    const bool is_key = call.row.meaning == Meaning::set_launch_setting && param.role == Role::index;
    return message.add(Tag::number, is_key ? core_launch_setting(value) : value);
  }
  if (param.kind == Kind::callback) return add_callback(recording, call, position);
  if (param.kind == Kind::user_data) return;  // added with its callback
  if (value == 0) return message.add(Tag::null);
  switch (param.kind) {
    case Kind::handle:
      return add_handle(recording, value);
    case Kind::handles:
      return add_array(message, call, position,
                       [&](Word handle, std::size_t) { add_handle(recording, handle); });
    case Kind::makes:
      if (!readable(value, sizeof(Native))) return message.add_invalid(value);
      return message.add(Tag::handle, call.event = recording.objects.new_id());
    case Kind::numbers:
    case Kind::lengths:
      if (param.width != sizeof(Word)) return add_narrow_numbers(message, value, call.count(param));
      return add_array(message, call, position,
                       [&](Word number, std::size_t) { message.add(Tag::number, number); });
    case Kind::properties:
      return add_properties(recording, call);
    case Kind::image_desc:
      return add_image_desc(recording, value);
    case Kind::text:
      return add_text(message, value);
    case Kind::texts:
      return add_array(message, call, position, [&](Word text, std::size_t) { add_text(message, text); });
    case Kind::sources:
      return add_sources(recording, call, position);
    case Kind::bytes:
      return add_copied(recording, value, size_of_bytes(recording, call, param));
    case Kind::argument:
      return add_kernel_argument(recording, value, call.count(param));
    case Kind::host:
      return add_host(recording, call, param, value);
    case Kind::pointers:
      return add_array(message, call, position, [&](Word address, std::size_t) {
        add_shared_pointer(recording, call, param, address);
      });
    default:
      return call.count(param) == 0 || readable(value, 1) ? message.add(Tag::out)
                                                          : message.add_invalid(value);
  }
}

}  // namespace clrepro::layer
