// NCCL, at its own functions. Its kernels wait for other ranks, so the trace has what each call delivered,
// and none of NCCL's calls of the driver. These functions return an ncclResult_t, which is zero for success
// too.
#include <thread>

#include "capture/cuda/hooks.h"

namespace clrepro::cuda_layer {
namespace {

using cuda::Collective;

/// The program may rely on the call's return, as when its peer waits for a later call on another
/// communicator.
constexpr std::chrono::seconds longest_wait{30};

struct Buffers {
  Word send = 0;
  Word receive = 0;
};

/// Where a call leaves its result.
struct Delivery {
  Collective collective;
  Word address = 0;
  Word size = 0;
  CUstream stream = nullptr;
};

/// Between ncclGroupStart and ncclGroupEnd nothing is queued yet.
struct Group {
  unsigned depth = 0;
  std::vector<Delivery> deliveries;
};
thread_local Group group;

Word ask_nccl(const Invocation& call, const char* function, const void* communicator) {
  Dl_info nccl{};
  ::dladdr(call.route.function, &nccl);
  void* const library = ::dlopen(nccl.dli_fname, RTLD_LAZY | RTLD_NOLOAD);
  int answer = 0;
  if (void* const found = ::dlsym(library, function)) invoke(found, {word(communicator), word(&answer)});
  ::dlclose(library);
  return answer;
}

Word received_bytes(const Collective& call) {
  const std::string_view function = call.function;
  const bool is_for_root = function == "ncclReduce" || function == "ncclGather";
  if (function == "ncclSend" || (is_for_root && call.rank != call.peer)) return 0;
  const bool is_from_each =
      function == "ncclAllGather" || function == "ncclAlltoAll" || function == "ncclGather";
  return call.bytes() * (is_from_each ? call.ranks : 1);
}

/// Gives up the lock meanwhile.
CUresult await_stream(Recording& recording, CUstream stream) {
  const auto deadline = std::chrono::steady_clock::now() + longest_wait;
  recording.mutex.unlock();
  CUresult status = CUDA_SUCCESS;
  while ((status = recording.driver.cuStreamQuery(stream)) == CUDA_ERROR_NOT_READY &&
         std::chrono::steady_clock::now() < deadline)
    std::this_thread::sleep_for(std::chrono::microseconds(50));
  recording.mutex.lock();
  return status;
}

/// False if the result did not come.
bool record_delivery(Invocation& call, const Delivery& delivery) {
  constexpr Word piece = Word{16} << 20;
  Recording& recording = call.recording;
  std::vector<char> bytes(std::min(delivery.size, piece));
  for (Word from = 0; from < delivery.size; from += piece) {
    const Extent extent = Extent::linear(std::min(piece, delivery.size - from));
    CUresult status = await_stream(recording, delivery.stream);
    // A copy to pageable memory has ended when it returns.
    if (status == CUDA_SUCCESS)
      status = recording.driver.cuMemcpyAsync(word(bytes.data()), delivery.address + from, extent.width,
                                              delivery.stream);
    if (status != CUDA_SUCCESS) return cuda::is_sticky(status);
    const Pointer destination = recording.memory.pointer_to(delivery.address + from, extent);
    const ObjectId stream = call.stream_id(delivery.stream);
    if (destination.is_invalid()) return false;
    recording.tensors.note_use(destination.address);
    recording.note_launcher();
    recording.log.pretend(Row::ncclResult, delivery.collective, from, destination,
                          Pointer{cuda::plain_host, 0, word(bytes.data()), extent, Pointer::Contents::stored},
                          extent.width, stream);
  }
  return true;
}

/// `status` is that of the call which has queued them.
CUresult record_deliveries(Invocation& call, CUresult status) {
  // During a capture, no thread may ask for a stream's state.
  bool is_whole = status == CUDA_SUCCESS && !call.recording.streams.has_open_capture();
  for (const Delivery& delivery : std::exchange(group.deliveries, {})) {
    is_whole = is_whole && record_delivery(call, delivery);
    if (!is_whole)
      call.recording.log.note_gap("what " + delivery.collective.function + " delivered is not recorded");
  }
  return status;
}

CUresult record_collective(Invocation& call, Buffers buffers, Word count, unsigned type, int peer,
                           const void* communicator, CUstream stream) {
  Recording& recording = call.recording;
  Collective collective{
      .function = call.route.name, .count = count, .type = type, .peer = static_cast<Word>(peer)};
  // The loader's lock must not be taken under ours.
  recording.mutex.unlock();
  collective.rank = ask_nccl(call, "ncclCommUserRank", communicator);
  collective.ranks = ask_nccl(call, "ncclCommCount", communicator);
  recording.mutex.lock();
  if (call.is_capturing(stream) || (collective.bytes() == 0 && count != 0)) {
    recording.log.note_gap(collective.function +
                           " in a graph, or on a type that is not known, is not recorded");
    return call.forward();
  }
  recording.communicators.count(communicator, collective);
  const ObjectId stream_id = call.stream_id(stream);
  recording.streams.enqueue(stream_id);
  const Pointer sent =
      recording.memory.find(buffers.send) ? recording.memory.pointer_to(buffers.send) : Pointer();
  recording.note_launcher();
  recording.log.enter(Row::ncclCall, collective, sent, stream_id);
  const CUresult status = call.forward();
  // NCCL's errors are mostly those of other ranks.
  recording.log.leave(CUDA_SUCCESS);
  if (const Word size = received_bytes(collective); size != 0)
    group.deliveries.push_back({collective, buffers.receive, size, stream});
  return group.depth > 0 ? status : record_deliveries(call, status);
}

CUresult reduce_for_all(Invocation& call, Word send, Word receive, Word count, unsigned type,
                        int /*operation*/, const void* communicator, CUstream stream) {
  return record_collective(call, {send, receive}, count, type, 0, communicator, stream);
}

CUresult reduce_for_root(Invocation& call, Word send, Word receive, Word count, unsigned type,
                         int /*operation*/, int root, const void* communicator, CUstream stream) {
  return record_collective(call, {send, receive}, count, type, root, communicator, stream);
}

CUresult move_among_all(Invocation& call, Word send, Word receive, Word count, unsigned type,
                        const void* communicator, CUstream stream) {
  return record_collective(call, {send, receive}, count, type, 0, communicator, stream);
}

CUresult move_with_root(Invocation& call, Word send, Word receive, Word count, unsigned type, int root,
                        const void* communicator, CUstream stream) {
  return record_collective(call, {send, receive}, count, type, root, communicator, stream);
}

CUresult move_one_buffer(Invocation& call, Word buffer, Word count, unsigned type, int peer,
                         const void* communicator, CUstream stream) {
  return record_collective(call, {buffer, buffer}, count, type, peer, communicator, stream);
}

CUresult begin_group(Invocation& call) {
  ++group.depth;
  return call.forward();
}

CUresult end_group(Invocation& call) {
  const CUresult status = call.forward();
  if (group.depth > 0) --group.depth;
  return group.depth > 0 ? status : record_deliveries(call, status);
}

CUresult end_communicator(Invocation& call, const void* communicator) {
  call.recording.communicators.forget(communicator);
  return call.forward();
}

CUresult allocate_for_nccl(Invocation& call, const Word* address, Word size) {
  const CUresult status = call.forward();
  if (status != CUDA_SUCCESS) return status;
  call.recording.log.enter(Row::MemAlloc, size);
  call.recording.memory.allocated(Row::MemAlloc, status, *address, size);
  return status;
}

CUresult free_for_nccl(Invocation& call, Word address) {
  if (call.recording.memory.blocks().contains(address))
    call.recording.log.pretend(Row::MemFree, call.recording.memory.free(address));
  return call.forward();
}

}  // namespace

std::vector<Hook> collective_hooks() {
  return {with_line(hook<reduce_for_all>("ncclAllReduce")),
          with_line(hook<reduce_for_all>("ncclReduceScatter")),
          with_line(hook<reduce_for_root>("ncclReduce")),
          with_line(hook<move_among_all>("ncclAllGather")),
          with_line(hook<move_among_all>("ncclAlltoAll")),
          with_line(hook<move_with_root>("ncclBroadcast")),
          with_line(hook<move_with_root>("ncclGather")),
          with_line(hook<move_with_root>("ncclScatter")),
          with_line(hook<move_one_buffer>("ncclBcast")),
          with_line(hook<move_one_buffer>("ncclSend")),
          with_line(hook<move_one_buffer>("ncclRecv")),
          hook<begin_group>("ncclGroupStart"),
          with_line(hook<end_group>("ncclGroupEnd")),
          hook<end_communicator>("ncclCommDestroy"),
          hook<end_communicator>("ncclCommAbort"),
          hook<allocate_for_nccl>("ncclMemAlloc"),
          hook<free_for_nccl>("ncclMemFree")};
}

}  // namespace clrepro::cuda_layer
