// What a call gave back: short answers, new objects, mappings and allocations.
#include "base/probe.h"
#include "capture/opencl/properties.h"
#include "capture/opencl/recording.h"

namespace clrepro::layer {
namespace {

/// The object that the driver keeps alive for the one being made.
std::shared_ptr<Object> parent_of(const Recording& recording, const Invocation& call) {
  if (const Word desc = call.get(Kind::image_desc); desc != 0 && pointer<cl_image_desc>(desc)->buffer)
    return recording.objects.share(word(pointer<cl_image_desc>(desc)->buffer));
  if (call.row.made == ObjectType::command_buffer)
    return recording.objects.share(*pointer<Native>(call.get(Role::queue)));
  const auto& first = recording.objects.share(call.get(Kind::handle));
  return first && first->type == ObjectType::kernel ? first->parent : first;
}

void describe_memory(Recording& recording, const Invocation& call, Object& memory) {
  memory.flags = call.get(Role::flags);
  memory.size = call.get(Role::size);
  memory.image = shape_of_new_image(call);
  if (call.held && call.held->backing) {
    memory.block = call.held->backing;
    recording.memory.lend(memory.block);
    memory.address = call.get(Kind::host);
    memory.span = extent_of(recording.objects, call, call.row.params[*call.row.find(Kind::host)])
                      .value_or(Extent{})
                      .span();
  }
  const Object* whole =
      memory.parent && memory.parent->type == ObjectType::memory ? memory.parent.get() : nullptr;
  if (!whole) return;
  const auto* region = pointer<const cl_buffer_region>(call.get(Role::sub_range));
  if (region) memory.size = region->size;
  memory.flags |= whole->flags &
                  (CL_MEM_HOST_NO_ACCESS | CL_MEM_HOST_READ_ONLY | CL_MEM_HOST_WRITE_ONLY | CL_MEM_READ_ONLY);
  memory.block = whole->block;
  memory.address = whole->address + (region ? region->origin : 0);
  memory.span = region ? region->size : whole->span;
}

void add_object(Recording& recording, const Invocation& call) {
  // A link's callback may have entered the program already.
  if (const Object* known = recording.objects.find(call.result); known && known->id == call.made) return;
  const ObjectType type = call.row.made;
  const auto original =
      call.row.meaning == Meaning::clone_kernel ? recording.objects.share(call.get(Role::kernel)) : nullptr;
  Object& object = recording.objects.add(call.result, type, call.made, &call.cl,
                                         type == ObjectType::context ? nullptr : parent_of(recording, call));
  if (original) {
    object.arguments = original->arguments;
    object.declared_pointers = original->declared_pointers;
    object.follows_any_pointer = original->follows_any_pointer;
  }
  if (type == ObjectType::memory) describe_memory(recording, call, object);
  if (call.row.meaning == Meaning::make_user_event) recording.completion.add_user_event(object.id);
  if (type == ObjectType::queue) {
    object.flags =
        call.row.find(Kind::properties) ? property_value(call, CL_QUEUE_PROPERTIES) : call.get(Role::flags);
    const bool is_unordered = (object.flags & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE) != 0;
    recording.completion.add_queue(object.id, is_unordered);
  }
}

Sharing sharing_of(const Recording& recording, const Invocation& call) {
  // No column tells USM's three kinds apart. Only SVM has flags.
  if (call.row.id == FunctionId::clDeviceMemAllocINTEL) return Sharing::none;
  if (!call.row.has(Role::flags)) return Sharing::concurrent;
  if ((call.get(Role::flags) & CL_MEM_SVM_ATOMICS) != 0) return Sharing::atomic;
  if ((call.get(Role::flags) & CL_MEM_SVM_FINE_GRAIN_BUFFER) != 0) return Sharing::concurrent;
  // On a CPU, applications get away with touching coarse-grained SVM that they have not mapped.
  return recording.on_cpu ? Sharing::in_turn : Sharing::none;
}

void add_allocation(Recording& recording, const Invocation& call) {
  if (sizeof(Native) == 4)
    recording.channel.note_gap(
        call.number, "in a 32-bit program, pointers that are stored in shared memory are not followed");
  recording.memory.add_shared(recording.message,
                              {.id = call.made,
                               .base = call.result,
                               .size = call.get(Role::size),
                               .shared = true,
                               .sharing = sharing_of(recording, call),
                               .svm_context = call.row.has(Role::flags) ? call.get(Role::context) : 0});
}

void add_made_list(Recording& recording, const Invocation& call, std::size_t position) {
  const Param& param = call.row.params[position];
  const std::span made = call.made_list();
  recording.message.add(Tag::slot, position);
  recording.message.add(Tag::list, made.size());
  for (const Word handle : made) {
    const Object* object =
        call.row.trait == Trait::query
            ? recording.objects.find(handle)
            : &recording.objects.add(handle, param.type, recording.objects.new_id(), &call.cl,
                                     recording.objects.share(call.get(Kind::handle)));
    object ? recording.message.add(Tag::handle, object->id) : recording.message.add(Tag::null);
  }
}

void add_answer(Payload& message, const Invocation& call, std::size_t position) {
  constexpr std::uint64_t longest_answer = 64;
  const Param& param = call.row.params[position];
  const Word address = call.words[position];
  std::uint64_t size = param.count < 0 ? call.row.item_size(position) : 0;
  if (param.role == Role::answer) size = call.given;
  if (size == 0 || size > longest_answer || !readable(address, size)) return;
  message.add(Tag::slot, position);
  message.add_bytes(std::string_view(pointer<char>(address), size));
}

std::string describe_loss(const Invocation& call) {
  const std::string function(call.row.name);
  const Param& param = *call.unrecorded;
  if (call.unmeasured)
    return function +
           " took host memory in a layout that clrepro does not know; that data is missing, and a replay "
           "passes an invalid pointer";
  if (param.kind == Kind::pointers || (param.kind == Kind::host && param.reach == HostReach::address))
    return function +
           " took a pointer to memory that no recorded call allocated, such as system SVM; that memory is "
           "missing";
  return function + " accepted a `" + std::string(param.name) +
         "` that clrepro could not read or does not know; a replay passes an invalid one";
}

/// For a call that has succeeded.
void note_gaps(Channel& channel, const Invocation& call) {
  if (call.unrecorded && call.row.trait != Trait::query) channel.note_gap(call.number, describe_loss(call));
  if (const auto* desc = pointer<const cl_image_desc>(call.get(Kind::image_desc));
      desc && desc->num_mip_levels > 1)
    channel.note_gap(call.number,
                     "an image has mip levels; for a 3D image or a 2D array, transfers replay on level 0");
}

}  // namespace

void add_results(Recording& recording, Invocation& call, const std::vector<std::string>& kernel_names) {
  Payload& message = recording.message;
  const Function& row = call.row;
  if (call.status == CL_SUCCESS) note_gaps(recording.channel, call);
  for (std::size_t i = 0; i < row.arity && call.status == CL_SUCCESS; ++i) {
    if (call.words[i] == 0) continue;
    const Kind kind = row.params[i].kind;
    if (kind == Kind::out) add_answer(message, call, i);
    if (kind == Kind::makes_many) add_made_list(recording, call, i);
    if (kind == Kind::makes && call.event != ObjectId{})
      recording.objects.add(*pointer<Native>(call.words[i]), ObjectType::event, call.event, &call.cl);
  }
  if (!kernel_names.empty()) {
    message.add(Tag::slot, row.arity);
    message.add(Tag::list, kernel_names.size());
    for (const std::string& name : kernel_names) message.add_bytes(name);
  }
  if (row.meaning == Meaning::map && row.returns == Returns::status && call.status == CL_SUCCESS)
    recording.memory.add_mapping(nullptr, call.ticket, {}, call.get(Role::pointer),
                                 Extent::linear(call.get(Role::size)), call.get(Role::map_flags));
  if (row.returns != Returns::object) return;

  const bool is_block = row.made == ObjectType::mapping || row.made == ObjectType::shared_memory;
  const bool made = call.result != 0 && (call.status == CL_SUCCESS || row.trait == Trait::build);
  if (is_block || !made) message.add(Tag::slot, row.params.size());
  if (!made)
    message.add(Tag::null);
  else if (row.made == ObjectType::mapping)
    recording.memory.add_mapping(&message, call.ticket, call.made, call.result,
                                 extent_of_mapping(recording.objects, call), call.get(Role::map_flags),
                                 recording.objects.share(call.get(Role::memory)));
  else if (is_block)
    add_allocation(recording, call);
  else
    add_object(recording, call);
}

}  // namespace clrepro::layer
