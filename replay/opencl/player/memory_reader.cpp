#include "replay/opencl/player/memory_reader.h"

#include "format/opencl/query.h"

namespace clrepro {

MemoryReader::~MemoryReader() {
  for (const auto& [context, queue] : queues_)
    if (queue) cl_.clReleaseCommandQueue(queue);
}

cl_command_queue MemoryReader::queue_for(ObjectId object) {
  const ObjectId id = state_.object(object)->context;
  const auto [known, is_new] = queues_.try_emplace(id);
  auto* context = pointer<_cl_context>(handles_[id]);
  if (is_new && context)
    if (const auto devices = ask_list<cl_device_id>(cl_.clGetContextInfo, context, CL_CONTEXT_DEVICES);
        !devices.empty())
      known->second = cl_.clCreateCommandQueue(context, devices.front(), 0, nullptr);
  return known->second;
}

char* MemoryReader::base_of(ObjectId allocation) const {
  const BlockHold block = blocks_.find({.block = allocation});
  return block ? block->base : nullptr;
}

bool MemoryReader::copy_allocation(ObjectId id, char* to, const char* from) {
  void* copy = functions_[static_cast<std::size_t>(copiers_.at(id))];
  const Words words = {word(queue_for(id)), CL_TRUE, word(to), word(from), state_.memory(id)->size};
  return copy && to && from && words[0] != 0 && static_cast<cl_int>(invoke(copy, words)) == CL_SUCCESS;
}

void MemoryReader::clear(const Call& allocation) {
  const ObjectId id = allocation.result.id();
  if (!state_.memory(id) || !base_of(id)) return;
  copiers_[id] = allocation.function == FunctionId::clSVMAlloc ? FunctionId::clEnqueueSVMMemcpy
                                                               : FunctionId::clEnqueueMemcpyINTEL;
  copy_allocation(id, base_of(id), std::string(state_.memory(id)->size, '\0').data());
}

bool MemoryReader::read_object(ObjectId id, char* to) {
  const Memory& memory = *state_.memory(id);
  cl_command_queue queue = queue_for(id);
  // The stand-in for a misaligned sub-buffer is stale between commands, and its parent never is.
  auto* object = pointer<_cl_mem>(handles_[memory.image ? id : memory.root]);
  if (!queue || !object) return false;
  const std::size_t origin[3] = {};
  const Triple whole = memory.image ? memory.image->region : Triple{};
  std::size_t region[3] = {};
  std::ranges::copy(whole, region);
  const auto read_buffer = [&](cl_mem buffer, std::size_t offset) {
    return cl_.clEnqueueReadBuffer(queue, buffer, CL_TRUE, offset, memory.size, to, 0, nullptr, nullptr);
  };
  if ((ask<cl_mem_flags>(cl_.clGetMemObjectInfo, object, CL_MEM_FLAGS) &
       (CL_MEM_HOST_NO_ACCESS | CL_MEM_HOST_WRITE_ONLY)) == 0)
    return (memory.image ? cl_.clEnqueueReadImage(queue, object, CL_TRUE, origin, region, 0, 0, to, 0,
                                                  nullptr, nullptr)
                         : read_buffer(object, memory.offset_in_root)) == CL_SUCCESS;

  cl_mem copy = cl_.clCreateBuffer(pointer<_cl_context>(handles_[state_.object(id)->context]), 0, memory.size,
                                   nullptr, nullptr);
  if (!copy) return false;
  cl_int status = memory.image ? cl_.clEnqueueCopyImageToBuffer(queue, object, copy, origin, region, 0, 0,
                                                                nullptr, nullptr)
                               : cl_.clEnqueueCopyBuffer(queue, object, copy, memory.offset_in_root, 0,
                                                         memory.size, 0, nullptr, nullptr);
  if (status == CL_SUCCESS) status = read_buffer(copy, 0);
  cl_.clReleaseMemObject(copy);
  return status == CL_SUCCESS;
}

std::optional<std::string> MemoryReader::read(ObjectId id) {
  const Memory* memory = state_.memory(id);
  if (!memory || memory->size == 0 || !state_.object(id)->alive()) return std::nullopt;
  if (!copiers_.contains(id) && handles_[id] == 0) return std::nullopt;
  std::string bytes(memory->size, '\0');
  if (copiers_.contains(id) ? !copy_allocation(id, bytes.data(), base_of(id))
                            : !read_object(id, bytes.data()))
    return std::nullopt;
  return bytes;
}

}  // namespace clrepro
