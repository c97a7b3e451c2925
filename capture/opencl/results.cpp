// What a call gave back: short answers, new objects, mappings and allocations.
#include "capture/opencl/probe.h"
#include "capture/opencl/properties.h"
#include "capture/opencl/recording.h"

namespace clrepro {
namespace {

/// The object that the driver keeps alive for the one being made.
std::shared_ptr<Object> parent_of(const Recording& recording, const Invocation& call) {
  if (const Word desc = call.get(Kind::image_desc); desc != 0 && pointer<cl_image_desc>(desc)->buffer)
    return recording.objects.share(word(pointer<cl_image_desc>(desc)->buffer));
  if (call.row.made == ObjectType::command_buffer)
    return recording.objects.share(*pointer<Word>(call.get(Role::queue)));
  const auto& first = recording.objects.share(call.words[0]);
  return first && first->type == ObjectType::kernel ? first->parent : first;
}

void describe_memory(const Recording& recording, const Invocation& call, Object& memory) {
  memory.flags = call.get("flags");
  memory.size = call.get("size");
  memory.image = shape_of_new_image(call);
  if (call.backing) {
    memory.block = *call.backing;
    memory.address = call.get(Kind::host);
    memory.span = extent_of(recording.objects, call, call.row.params[*call.row.find(Kind::host)])
                      .value_or(Extent{})
                      .span();
  }
  const Object* whole =
      memory.parent && memory.parent->type == ObjectType::memory ? memory.parent.get() : nullptr;
  if (!whole) return;
  const auto* region = pointer<const cl_buffer_region>(call.get("buffer_create_info"));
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
  const auto original = type == ObjectType::kernel ? recording.objects.share(call.words[0]) : nullptr;
  Object& object = recording.objects.add(call.result, type, call.made, &call.cl,
                                         type == ObjectType::context ? nullptr : parent_of(recording, call));
  if (original) object.arguments = original->arguments;
  if (type == ObjectType::memory) describe_memory(recording, call, object);
  if (type == ObjectType::event) recording.completion.add_user_event(object.id);
  if (type == ObjectType::queue) {
    const Word flags = call.row.find(Kind::properties)
                           ? property_value(call.get(Kind::properties), CL_QUEUE_PROPERTIES)
                           : call.get("properties");
    recording.completion.add_queue(object.id, (flags & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE) != 0);
  }
}

void add_allocation(Recording& recording, const Invocation& call) {
  const bool is_svm = call.row.id == FunctionId::clSVMAlloc;
  // On a CPU, applications get away with touching coarse-grained SVM that they have not mapped.
  const bool watched = is_svm ? recording.on_cpu || (call.get("flags") & CL_MEM_SVM_FINE_GRAIN_BUFFER) != 0
                              : call.row.id != FunctionId::clDeviceMemAllocINTEL;
  recording.memory.add_shared(recording.message, call.made, call.result, call.get("size"), watched,
                              is_svm ? call.words[0] : 0);
}

void add_made_list(Recording& recording, const Invocation& call, std::size_t position) {
  const Param& param = call.row.params[position];
  const std::span made(pointer<Word>(call.words[position]),
                       std::min<Word>(call.count(param), *pointer<cl_uint>(call.words[position + 1])));
  recording.message.add(Tag::slot, position);
  recording.message.add(Tag::list, made.size());
  for (const Word handle : made) {
    const Object* object = call.row.trait == Trait::query
                               ? recording.objects.find(handle)
                               : &recording.objects.add(handle, param.type, recording.objects.new_id(),
                                                        &call.cl, recording.objects.share(call.words[0]));
    object ? recording.message.add(Tag::handle, object->id) : recording.message.add(Tag::null);
  }
}

void add_answer(Message& message, const Invocation& call, std::size_t position) {
  constexpr std::uint64_t longest_answer = 64;
  const Param& param = call.row.params[position];
  const Word address = call.words[position];
  std::uint64_t size = param.count < 0 ? param.width : 0;
  if (param.role == Role::answer)
    size = std::min(call.count(param), *pointer<Word>(call.words[position + 1]));
  if (size == 0 || size > longest_answer || address == word(&call.spare_size) || !readable(address, size))
    return;
  message.add(Tag::slot, position);
  message.add_bytes({pointer<char>(address), size});
}

/// For a call that has succeeded.
void note_gaps(Channel& channel, const Invocation& call) {
  if (call.unmeasured)
    channel.note_gap(std::string(call.row.name) +
                     " took host memory in a layout that clrepro does not know; that data is missing, and a "
                     "replay passes an invalid pointer");
  if (const auto* desc = pointer<const cl_image_desc>(call.get(Kind::image_desc));
      desc && desc->num_mip_levels > 1)
    channel.note_gap("an image has mip levels; for a 3D image or a 2D array, transfers replay on level 0");
}

}  // namespace

void add_results(Recording& recording, Invocation& call, const std::vector<std::string>& kernel_names) {
  Message& message = recording.message;
  const Function& row = call.row;
  if (call.status == CL_SUCCESS) note_gaps(recording.channel, call);
  for (std::size_t i = 0; i < row.arity && call.status == CL_SUCCESS; ++i) {
    if (call.words[i] == 0) continue;
    const Kind kind = row.params[i].kind;
    if (kind == Kind::out) add_answer(message, call, i);
    if (kind == Kind::makes_many) add_made_list(recording, call, i);
    if (kind == Kind::makes && call.event != ObjectId{})
      recording.objects.add(*pointer<Word>(call.words[i]), ObjectType::event, call.event, &call.cl);
  }
  if (!kernel_names.empty()) {
    message.add(Tag::slot, row.arity);
    message.add(Tag::list, kernel_names.size());
    for (const std::string& name : kernel_names) message.add_bytes(name);
  }
  if (row.id == FunctionId::clEnqueueSVMMap && call.status == CL_SUCCESS)
    recording.memory.add_mapping(nullptr, call.ticket, {}, call.get("svm_ptr"),
                                 Extent::linear(call.get("size")), call.get("map_flags"));
  if (row.returns != Returns::object) return;

  const bool is_block = row.made == ObjectType::mapping || row.made == ObjectType::shared_memory;
  const bool made = call.result != 0 && (call.status == CL_SUCCESS || row.trait == Trait::build);
  if (is_block || !made) message.add(Tag::slot, row.params.size());
  if (!made)
    message.add(Tag::null);
  else if (row.made == ObjectType::mapping)
    recording.memory.add_mapping(&message, call.ticket, call.made, call.result,
                                 extent_of_mapping(recording.objects, call), call.get("map_flags"));
  else if (is_block)
    add_allocation(recording, call);
  else
    add_object(recording, call);
}

}  // namespace clrepro
