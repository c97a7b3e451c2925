// Every form of copy and fill, as the general ones of commands.h.
#include "base/probe.h"
#include "capture/cuda/hooks.h"

namespace clrepro::cuda_layer {
namespace {

/// Where a function has its stream among its parameters.
constexpr int no_stream = -1;

CUresult record_copy(Invocation& call, const Copy& copy, int stream_position) {
  Recording& recording = call.recording;
  if (stream_position == no_stream && !call.route.per_thread)
    return record(recording, copy, std::nullopt, call.forwarder());
  auto* const stream =
      stream_position == no_stream ? nullptr : argument_as<CUstream>(call.words[stream_position]);
  recording.tensors.note_use(copy.to.address);
  if (call.is_capturing(stream)) return call.forward();
  const ObjectId id = call.stream_id(stream);
  const CUresult status = record(recording, copy, id, call.forwarder());
  const Block* const destination = recording.memory.find(copy.to.address);
  if (stream_position == no_stream && status == CUDA_SUCCESS && destination && destination->is_shared()) {
    recording.log.pretend(Row::StreamSynchronize, id);
    recording.memory.finish(recording.streams.work_before(id));
  }
  return status;
}

/// An array takes two parameters, itself and an offset.
template <CUmemorytype to, CUmemorytype from, bool has_stream>
CUresult copy_linear(Invocation& call) {
  int next = 0;
  const auto side = [&](CUmemorytype type) {
    const Word address = call.words[next++];
    return Copy::Side{type, address, {type == CU_MEMORYTYPE_ARRAY ? call.words[next++] : 0}};
  };
  const Copy copy{side(to), side(from), {call.words[next++], 1, 1}};
  return record_copy(call, copy, has_stream ? next : no_stream);
}

template <int stream_position>
CUresult copy_between_contexts(Invocation& call, Word to, CUcontext, Word from, CUcontext, Word size) {
  return record_copy(call, {{CU_MEMORYTYPE_DEVICE, to}, {CU_MEMORYTYPE_DEVICE, from}, {size, 1, 1}},
                     stream_position);
}

template <class Description, int stream_position>
CUresult copy_described(Invocation& call, const Description* description) {
  if (!readable(word(description), sizeof *description)) return call.forward();
  return record_copy(call, copy_of(*description), stream_position);
}

/// The driver gets the whole batch while its last copy is open.
CUresult copy_batch(Invocation& call, const Word* to, const Word* from, const Word* sizes,
                    std::size_t count) {
  constexpr int without_failure_index_since = 13000;
  const bool is_second_form = call.route.version >= without_failure_index_since ||
                              std::string_view(call.route.name).find("_v2") != std::string_view::npos;
  auto* const stream = argument_as<CUstream>(call.words[is_second_form ? 7 : 8]);
  const auto is_list = [&](const Word* list) { return readable(word(list), count * sizeof *list); };
  if (count == 0 || !is_list(to) || !is_list(from) || !is_list(sizes) || call.is_capturing(stream))
    return call.forward();
  const auto copy = [&](std::size_t i, const Forward& forward) {
    return record(call.recording, Copy{{.address = to[i]}, {.address = from[i]}, {sizes[i], 1, 1}},
                  call.stream_id(stream), forward);
  };
  const auto reads_plain = [&](Word address) { return !call.recording.memory.find(address); };
  // What lands in plain memory is recorded at once, so it must have landed.
  if (std::any_of(to, to + count, reads_plain)) {
    const CUresult status = call.forward();
    for (std::size_t i = 0; i < count; ++i) copy(i, [&] { return status; });
    return status;
  }
  for (std::size_t i = 0; i + 1 < count; ++i) copy(i, [] { return CUDA_SUCCESS; });
  return copy(count - 1, call.forwarder());
}

CUresult record_fill(Invocation& call, const Fill& fill, CUstream stream) {
  call.recording.tensors.note_use(fill.address);
  if (call.is_capturing(stream)) return call.forward();
  const ObjectId id = call.stream_id(stream);
  return record(call.recording, fill, id, call.forwarder());
}

/// One without a stream waits only if it fills pinned memory.
CUresult record_waiting_fill(Invocation& call, const Fill& fill) {
  const CUresult status = record_fill(call, fill, nullptr);
  const Block* const block = call.recording.memory.find(fill.address);
  if (status != CUDA_SUCCESS || !block || !block->is_shared() || block->made_by == Row::MemAllocManaged)
    return status;
  const ObjectId stream = call.stream_id(nullptr);
  call.recording.log.pretend(Row::StreamSynchronize, stream);
  call.recording.memory.finish(call.recording.streams.work_before(stream));
  return status;
}

template <class Element, bool has_stream>
CUresult fill_linear(Invocation& call, Word address, Element value, Word count, CUstream stream) {
  const Fill fill{address, value, sizeof value, count};
  return has_stream ? record_fill(call, fill, stream) : record_waiting_fill(call, fill);
}

template <class Element, bool has_stream>
CUresult fill_rows(Invocation& call, Word address, Word pitch, Element value, Word width, Word height,
                   CUstream stream) {
  const Fill fill{address, value, sizeof value, width, height, pitch};
  return has_stream ? record_fill(call, fill, stream) : record_waiting_fill(call, fill);
}

}  // namespace

std::vector<Hook> copy_hooks() {
  constexpr CUmemorytype host = CU_MEMORYTYPE_HOST;
  constexpr CUmemorytype device = CU_MEMORYTYPE_DEVICE;
  constexpr CUmemorytype array = CU_MEMORYTYPE_ARRAY;
  constexpr CUmemorytype any = CU_MEMORYTYPE_UNIFIED;
  using std::uint16_t, std::uint32_t, std::uint8_t;
  return {hook<copy_linear<any, any, false>>("cuMemcpy"),
          hook<copy_linear<any, any, true>>("cuMemcpyAsync"),
          hook<copy_linear<device, host, false>>("cuMemcpyHtoD", wide_since),
          hook<copy_linear<device, host, true>>("cuMemcpyHtoDAsync", wide_since),
          hook<copy_linear<host, device, false>>("cuMemcpyDtoH", wide_since),
          hook<copy_linear<host, device, true>>("cuMemcpyDtoHAsync", wide_since),
          hook<copy_linear<device, device, false>>("cuMemcpyDtoD", wide_since),
          hook<copy_linear<device, device, true>>("cuMemcpyDtoDAsync", wide_since),
          hook<copy_linear<array, host, false>>("cuMemcpyHtoA", wide_since),
          hook<copy_linear<array, host, true>>("cuMemcpyHtoAAsync", wide_since),
          hook<copy_linear<host, array, false>>("cuMemcpyAtoH", wide_since),
          hook<copy_linear<host, array, true>>("cuMemcpyAtoHAsync", wide_since),
          hook<copy_linear<array, device, false>>("cuMemcpyDtoA", wide_since),
          hook<copy_linear<device, array, false>>("cuMemcpyAtoD", wide_since),
          hook<copy_linear<array, array, false>>("cuMemcpyAtoA", wide_since),
          hook<copy_between_contexts<no_stream>>("cuMemcpyPeer"),
          hook<copy_between_contexts<5>>("cuMemcpyPeerAsync"),
          hook<copy_described<CUDA_MEMCPY2D, no_stream>>("cuMemcpy2D", wide_since),
          hook<copy_described<CUDA_MEMCPY2D, no_stream>>("cuMemcpy2DUnaligned", wide_since),
          hook<copy_described<CUDA_MEMCPY2D, 1>>("cuMemcpy2DAsync", wide_since),
          hook<copy_described<CUDA_MEMCPY3D, no_stream>>("cuMemcpy3D", wide_since),
          hook<copy_described<CUDA_MEMCPY3D, 1>>("cuMemcpy3DAsync", wide_since),
          hook<copy_described<CUDA_MEMCPY3D_PEER, no_stream>>("cuMemcpy3DPeer"),
          hook<copy_described<CUDA_MEMCPY3D_PEER, 1>>("cuMemcpy3DPeerAsync"),
          hook<copy_batch>("cuMemcpyBatchAsync"),
          hook<fill_linear<uint8_t, false>>("cuMemsetD8", wide_since),
          hook<fill_linear<uint16_t, false>>("cuMemsetD16", wide_since),
          hook<fill_linear<uint32_t, false>>("cuMemsetD32", wide_since),
          hook<fill_linear<uint8_t, true>>("cuMemsetD8Async"),
          hook<fill_linear<uint16_t, true>>("cuMemsetD16Async"),
          hook<fill_linear<uint32_t, true>>("cuMemsetD32Async"),
          hook<fill_rows<uint8_t, false>>("cuMemsetD2D8", wide_since),
          hook<fill_rows<uint16_t, false>>("cuMemsetD2D16", wide_since),
          hook<fill_rows<uint32_t, false>>("cuMemsetD2D32", wide_since),
          hook<fill_rows<uint8_t, true>>("cuMemsetD2D8Async"),
          hook<fill_rows<uint16_t, true>>("cuMemsetD2D16Async"),
          hook<fill_rows<uint32_t, true>>("cuMemsetD2D32Async")};
}

}  // namespace clrepro::cuda_layer
