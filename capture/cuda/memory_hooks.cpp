// Allocations of every sort, arrays, textures and surfaces.
#include "base/probe.h"
#include "capture/cuda/hooks.h"

namespace clrepro::cuda_layer {
namespace {

template <Row row>
CUresult allocate(Invocation& call, const Word* address, Word size) {
  if (row == Row::MemAlloc) call.recording.note_launcher();
  call.recording.log.enter(row, size);
  const CUresult status = call.forward();
  call.recording.memory.allocated(row, status, status == CUDA_SUCCESS ? *address : 0, size);
  return status;
}

template <Row row>
CUresult allocate_at(Invocation& call, Word address, Word size) {
  return allocate<row>(call, &address, size);
}

/// Only the driver knows the size.
CUresult allocate_rows(Invocation& call, const Word* address, const Word* pitch, Word width, Word height) {
  const CUresult status = call.forward();
  const Word size = (status == CUDA_SUCCESS ? *pitch : width) * height;
  call.recording.log.enter(Row::MemAlloc, size);
  call.recording.memory.allocated(Row::MemAlloc, status, status == CUDA_SUCCESS ? *address : 0, size);
  return status;
}

template <int stream_position>
CUresult allocate_in_stream(Invocation& call, const Word* address, Word size) {
  auto* const stream = argument_as<CUstream>(call.words[stream_position]);
  if (call.is_capturing(stream)) return call.forward();
  const ObjectId id = call.stream_id(stream);
  call.recording.note_launcher();
  call.recording.log.enter(Row::MemAllocAsync, size, id);
  const CUresult status = call.forward();
  call.recording.memory.allocated(Row::MemAllocAsync, status, status == CUDA_SUCCESS ? *address : 0, size);
  return status;
}

/// The block goes first, since another thread may get its address as soon as the driver has it.
template <class... Stream>
CUresult record_free(Invocation& call, Row row, Word address, Stream... stream) {
  Memory& memory = call.recording.memory;
  const auto known = memory.blocks().find(address);
  const std::optional<Block> block =
      known == memory.blocks().end() ? std::nullopt : std::optional(known->second);
  const CUresult status = call.record_as(row, memory.free(address), stream...);
  if (status != CUDA_SUCCESS && block && !memory.find(address)) memory.restore(*block);
  return status;
}

template <Row row>
CUresult free_block(Invocation& call, Word address) {
  return address == 0 ? call.forward() : record_free(call, row, address);
}

CUresult free_in_stream(Invocation& call, Word address, CUstream stream) {
  if (address == 0 || call.is_capturing(stream)) return call.forward();
  const ObjectId id = call.stream_id(stream);
  return record_free(call, Row::MemFreeAsync, address, id);
}

/// Which pages a pool keeps when it may keep some is up to the driver, and a replay keeps them all.
CUresult trim_pool(Invocation& call, CUmemoryPool, Word bytes_to_keep) {
  const CUresult status = call.forward();
  if (status == CUDA_SUCCESS && bytes_to_keep == 0) call.recording.log.pretend(Row::MemPoolTrimTo);
  return status;
}

CUresult set_access(Invocation& call, Word, Word, const CUmemAccessDesc* access, std::size_t count) {
  const CUresult status = call.forward();
  const auto is_limited = [](const CUmemAccessDesc& one) {
    return one.flags != CU_MEM_ACCESS_FLAGS_PROT_READWRITE;
  };
  if (status == CUDA_SUCCESS && std::any_of(access, access + count, is_limited))
    call.recording.log.note_gap("cuMemSetAccess forbids reads or writes that a replay allows");
  return status;
}

CUresult create_physical(Invocation& call, const CUmemGenericAllocationHandle* handle, Word size,
                         const CUmemAllocationProp* properties) {
  const CUresult status = call.forward();
  // Its map stands for it in a trace.
  if (status == CUDA_ERROR_OUT_OF_MEMORY) {
    call.recording.note_launcher();
    call.recording.log.enter(Row::MemMap, size);
    call.recording.log.leave(status);
  }
  if (status != CUDA_SUCCESS) return status;
  call.recording.mapped_handles.erase(*handle);
  if (properties->location.type != CU_MEM_LOCATION_TYPE_DEVICE)
    call.recording.log.note_gap("cuMemCreate made host memory; what the host writes there is not recorded");
  return status;
}

CUresult note_pool(Invocation& call, const CUmemLocation* location, CUmemAllocationType type) {
  const CUresult status = call.forward();
  if (status == CUDA_SUCCESS &&
      (location->type != CU_MEM_LOCATION_TYPE_DEVICE || type != CU_MEM_ALLOCATION_TYPE_PINNED))
    call.recording.log.note_gap(
        "a pool holds host or managed memory; what the host writes there is not recorded");
  return status;
}

CUresult create_pool(Invocation& call, CUmemoryPool*, const CUmemPoolProps* properties) {
  if (!readable(word(properties), sizeof *properties)) return call.forward();
  return note_pool(call, &properties->location, properties->allocType);
}

CUresult get_pool(Invocation& call, CUmemoryPool*, const CUmemLocation* location, unsigned type) {
  return note_pool(call, location, static_cast<CUmemAllocationType>(type));
}

CUresult map_physical(Invocation& call, Word address, Word size, Word, CUmemGenericAllocationHandle handle) {
  if (!call.recording.mapped_handles.insert(handle).second)
    call.recording.log.note_gap(
        "cuMemMap maps the same memory a second time; in a replay that is new memory");
  return allocate_at<Row::MemMap>(call, address, size);
}

CUresult release_physical(Invocation& call, CUmemGenericAllocationHandle handle) {
  call.recording.mapped_handles.erase(handle);
  return call.forward();
}

/// One call may undo several maps.
CUresult unmap(Invocation& call, Word address, Word size) {
  Memory& memory = call.recording.memory;
  const CUresult status = call.forward();
  for (const Block* block = nullptr; status == CUDA_SUCCESS && size > 0 && (block = memory.find(address));) {
    const Word step = std::min(block->size, size);
    call.recording.log.pretend(Row::MemUnmap, memory.free(address));
    address += step;
    size -= step;
  }
  return status;
}

CUresult get_device_pointer(Invocation& call, const Word* on_device, Word on_host) {
  const CUresult status = call.forward();
  if (status == CUDA_SUCCESS && *on_device != on_host)
    call.recording.log.note_gap(
        "host memory has another address on the device, which a replay does not have");
  return status;
}

template <class Struct>
std::string_view bytes_of(const Struct* value) {
  return {reinterpret_cast<const char*>(value), value ? sizeof *value : 0};
}

CUresult create_3d_array(Invocation& call, const Word* array, const CUDA_ARRAY3D_DESCRIPTOR* shape) {
  if (!readable(word(shape), sizeof *shape)) return call.forward();
  Recording& recording = call.recording;
  recording.log.enter(Row::Array3DCreate, bytes_of(shape));
  const CUresult status = call.forward();
  const ObjectId id = recording.log.new_id();
  recording.log.leave(Row::Array3DCreate, status, id);
  if (status == CUDA_SUCCESS) recording.arrays[*array] = id;
  return status;
}

CUresult create_array(Invocation& call, const Word* array, const CUDA_ARRAY_DESCRIPTOR* shape) {
  if (!readable(word(shape), sizeof *shape)) return call.forward();
  const CUDA_ARRAY3D_DESCRIPTOR flat{shape->Width, shape->Height, 0, shape->Format, shape->NumChannels};
  return create_3d_array(call, array, &flat);
}

CUresult destroy_array(Invocation& call, Word array) {
  const auto known = call.recording.arrays.extract(array);
  return known ? call.record_as(Row::ArrayDestroy, known.mapped()) : call.forward();
}

/// Kernels get the object as a number, so the trace keeps that.
template <Row row>
CUresult create_view(Invocation& call, const Word* object, const CUDA_RESOURCE_DESC* resource,
                     const CUDA_TEXTURE_DESC* texture, const CUDA_RESOURCE_VIEW_DESC* view) {
  const CUresult status = call.forward();
  if (status != CUDA_SUCCESS) return status;
  Recording& recording = call.recording;
  CUDA_RESOURCE_DESC described = *resource;
  ObjectId array{};
  if (described.resType == CU_RESOURCE_TYPE_ARRAY || described.resType == CU_RESOURCE_TYPE_MIPMAPPED_ARRAY) {
    const auto known = recording.arrays.find(word(std::exchange(described.res.array.hArray, nullptr)));
    if (known == recording.arrays.end()) {
      recording.log.note_gap("a texture or a surface is of an array that is not recorded");
      return status;
    }
    array = known->second;
  }
  const ObjectId id = recording.views[{row, *object}] = recording.log.new_id();
  if constexpr (row == Row::TexObjectCreate)
    recording.log.pretend_making(id, row, *object, bytes_of(&described), array, bytes_of(texture),
                                 bytes_of(view));
  else
    recording.log.pretend_making(id, row, *object, bytes_of(&described), array);
  return status;
}

template <Row creation, Row row>
CUresult destroy_view(Invocation& call, Word object) {
  const auto known = call.recording.views.extract({creation, object});
  return known ? call.record_as(row, known.mapped()) : call.forward();
}

/// What a checkpoint holds is the application's whenever it asks for it.
CUresult tell_free_memory(Invocation& call, std::size_t* free) {
  const CUresult status = call.forward();
  if (status == CUDA_SUCCESS && free) *free += call.recording.checkpoints.spare_bytes();
  return status;
}

}  // namespace

std::vector<Hook> memory_hooks() {
  constexpr int wide_register_since = 6050;
  return {with_line(hook<allocate<Row::MemAlloc>>("cuMemAlloc", wide_since)),
          hook<allocate_rows>("cuMemAllocPitch", wide_since),
          hook<allocate<Row::MemHostAlloc>>("cuMemAllocHost", wide_since),
          hook<allocate<Row::MemHostAlloc>>("cuMemHostAlloc"),
          hook<allocate<Row::MemAllocManaged>>("cuMemAllocManaged"),
          hook<allocate_at<Row::MemHostRegister>>("cuMemHostRegister", wide_register_since),
          with_line(hook<allocate_in_stream<2>>("cuMemAllocAsync")),
          with_line(hook<allocate_in_stream<3>>("cuMemAllocFromPoolAsync")),
          hook<free_block<Row::MemFree>>("cuMemFree", wide_since),
          hook<free_block<Row::MemFreeHost>>("cuMemFreeHost"),
          hook<free_block<Row::MemHostUnregister>>("cuMemHostUnregister"),
          hook<free_in_stream>("cuMemFreeAsync"),
          hook<tell_free_memory>("cuMemGetInfo", wide_since),
          hook<create_pool>("cuMemPoolCreate"),
          hook<trim_pool>("cuMemPoolTrimTo"),
          hook<set_access>("cuMemSetAccess"),
          hook<get_pool>("cuMemGetDefaultMemPool"),
          hook<get_pool>("cuMemGetMemPool"),
          with_line(hook<create_physical>("cuMemCreate")),
          hook<map_physical>("cuMemMap"),
          hook<unmap>("cuMemUnmap"),
          hook<release_physical>("cuMemRelease"),
          hook<get_device_pointer>("cuMemHostGetDevicePointer", wide_since),
          hook<create_array>("cuArrayCreate", wide_since),
          hook<create_3d_array>("cuArray3DCreate", wide_since),
          hook<destroy_array>("cuArrayDestroy"),
          hook<create_view<Row::TexObjectCreate>>("cuTexObjectCreate"),
          hook<create_view<Row::SurfObjectCreate>>("cuSurfObjectCreate"),
          hook<destroy_view<Row::TexObjectCreate, Row::TexObjectDestroy>>("cuTexObjectDestroy"),
          hook<destroy_view<Row::SurfObjectCreate, Row::SurfObjectDestroy>>("cuSurfObjectDestroy")};
}

}  // namespace clrepro::cuda_layer
