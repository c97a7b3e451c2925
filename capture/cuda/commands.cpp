#include "capture/cuda/commands.h"

#include <cstring>

#include "base/probe.h"
#include "capture/cuda/recording.h"

namespace clrepro::cuda_layer {
namespace {

constexpr const char* unknown_memory =
    "a copy or a fill uses memory that the recording did not see being allocated";

/// The buffer that `extra` gives in place of a pointer to each argument.
std::string_view packed_arguments(void** extra) {
  const char* buffer = nullptr;
  std::size_t size = 0;
  for (; extra && readable(word(extra), 2 * sizeof *extra) && extra[0] != CU_LAUNCH_PARAM_END; extra += 2)
    if (extra[0] == CU_LAUNCH_PARAM_BUFFER_POINTER)
      buffer = static_cast<const char*>(extra[1]);
    else if (extra[0] == CU_LAUNCH_PARAM_BUFFER_SIZE && readable(word(extra[1]), sizeof size))
      size = *static_cast<const std::size_t*>(extra[1]);
  return buffer && readable(word(buffer), size) ? std::string_view(buffer, size) : std::string_view();
}

/// One side of a copy: a pointer, or an array.
struct Place {
  Pointer pointer;
  ObjectId array{};
  Triple origin{};
  Block* shared = nullptr;

  bool is_plain() const { return pointer.block == cuda::plain_host; }
};

Place place_of(Recording& recording, const Copy::Side& side, const Triple& size) {
  if (side.type == CU_MEMORYTYPE_ARRAY) {
    const auto known = recording.arrays.find(side.address);
    if (known == recording.arrays.end()) return {.pointer = {.address = side.address}};
    return {.array = known->second, .origin = side.origin};
  }
  const Word slice_pitch = side.pitch * side.height;
  const Word address =
      side.address + side.origin[0] + side.origin[1] * side.pitch + side.origin[2] * slice_pitch;
  const Extent extent{
      0, size[0], size[1], size[1] > 1 ? side.pitch : 0, size[2], size[2] > 1 ? slice_pitch : 0};
  Block* const block = recording.memory.find(address);
  if (!block && side.type != CU_MEMORYTYPE_DEVICE && extent.sound() && readable_now(address, extent.span()))
    return {.pointer = {cuda::plain_host, 0, address, extent}};
  return {.pointer = recording.memory.pointer_to(address, extent),
          .shared = block && block->is_shared() ? block : nullptr};
}

/// The host's bytes go into the call. Only those that unfinished work will bring are taken from the replay's
/// memory.
void take_source(Recording& recording, Place& source) {
  Pointer& pointer = source.pointer;
  if (source.shared && !pointer.is_invalid()) {
    const Word size = pointer.extent.span();
    // Under --check the trace must show the memory, so that a later write to it can be seen.
    if (recording.watches_uploads || recording.memory.is_being_written(pointer.address, size))
      return recording.memory.record_host_writes(*source.shared, pointer.address, size);
    if (readable_now(pointer.address, size)) pointer = {cuda::plain_host, 0, pointer.address, pointer.extent};
  }
  if (!source.is_plain()) return;
  pointer.contents = Pointer::Contents::stored;
  recording.memory.note_stored_pointers(pointer);
}

std::uint64_t enter_copy(Log& log, const Place& to, const Place& from, const Triple& size,
                         std::optional<ObjectId> stream) {
  const auto enter = [&](Row waiting, Row queued, const auto&... values) {
    return stream ? log.enter(queued, values..., *stream) : log.enter(waiting, values...);
  };
  if (to.array != ObjectId{} || from.array != ObjectId{} || size[1] > 1 || size[2] > 1)
    return enter(Row::Memcpy3D, Row::Memcpy3DAsync, to.pointer, to.array, to.origin, from.pointer, from.array,
                 from.origin, size);
  if (from.is_plain() || (from.shared && !to.is_plain() && !to.shared))
    return enter(Row::MemcpyHtoD, Row::MemcpyHtoDAsync, to.pointer, from.pointer, size[0]);
  if (to.is_plain() || to.shared)
    return enter(Row::MemcpyDtoH, Row::MemcpyDtoHAsync, to.pointer, from.pointer, size[0]);
  return enter(Row::MemcpyDtoD, Row::MemcpyDtoDAsync, to.pointer, from.pointer, size[0]);
}

std::uint64_t enter_launch(Recording& recording, const Launch& launch, ObjectId kernel, ObjectId stream) {
  const std::vector<std::string> tensors = recording.tensors.note_use(launch);
  const auto enter = [&](Row row, const auto&... lists) {
    return recording.log.enter(row, kernel, launch.grid, launch.block, launch.shared_size, stream,
                               launch.arguments, lists...);
  };
  if (launch.attributes.empty())
    return tensors.empty() ? enter(Row::LaunchKernel) : enter(Row::LaunchKernel_on_tensors, tensors);
  return tensors.empty() ? enter(Row::LaunchKernelEx, launch.attributes)
                         : enter(Row::LaunchKernelEx_on_tensors, launch.attributes, tensors);
}

}  // namespace

Launch launch_of(Recording& recording, const void* function, const Triple& grid, const Triple& block,
                 Word shared_size, void** pointers, void** extra) {
  Launch launch{recording.modules.kernel(function), grid, block, shared_size};
  if (!launch.kernel) return launch;
  const auto& parameters = *launch.kernel->parameters;
  const std::string_view packed = packed_arguments(pointers ? nullptr : extra);
  const bool has_pointers = pointers && readable(word(pointers), parameters.size() * sizeof *pointers);
  launch.arguments.reserve(parameters.size());
  for (std::size_t i = 0; const auto& [offset, size] : parameters) {
    const char* const bytes = has_pointers ? static_cast<const char*>(pointers[i++]) : nullptr;
    launch.arguments.emplace_back(bytes && readable(word(bytes), size)
                                      ? std::string_view(bytes, size)
                                      : packed.substr(std::min(offset, packed.size()), size));
  }
  return launch;
}

void add_attribute(Recording& recording, Launch& launch, const CUlaunchAttribute& attribute) {
  CUlaunchAttribute kept{.id = attribute.id};
  switch (attribute.id) {
    case CU_LAUNCH_ATTRIBUTE_COOPERATIVE:
    case CU_LAUNCH_ATTRIBUTE_CLUSTER_SCHEDULING_POLICY_PREFERENCE:
    case CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION:
      kept.value.cooperative = attribute.value.cooperative;
      break;
    case CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION:
      kept.value.clusterDim = attribute.value.clusterDim;
      break;
    case CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_EVENT:
    case CU_LAUNCH_ATTRIBUTE_LAUNCH_COMPLETION_EVENT:
      return recording.log.note_gap(
          "a launch records an event through an attribute; a replay does not wait for it");
    // These change only how fast it runs.
    case CU_LAUNCH_ATTRIBUTE_IGNORE:
    case CU_LAUNCH_ATTRIBUTE_ACCESS_POLICY_WINDOW:
    case CU_LAUNCH_ATTRIBUTE_SYNCHRONIZATION_POLICY:
    case CU_LAUNCH_ATTRIBUTE_PRIORITY:
    case CU_LAUNCH_ATTRIBUTE_MEM_SYNC_DOMAIN_MAP:
    case CU_LAUNCH_ATTRIBUTE_MEM_SYNC_DOMAIN:
      return;
    default:
      // Headers of CUDA 12.4 lack these: the preferred size of a cluster, of shared memory, and a hint on
      // NVLink.
      if (const int id = attribute.id; id != 11 && id != 14 && id != 16 && attribute.value.cooperative != 0)
        recording.log.note_gap("a launch has attribute " + std::to_string(id) +
                               ", which a replay leaves out");
      return;
  }
  constexpr std::size_t value_offset = offsetof(CUlaunchAttribute, value);
  std::string bytes(value_offset + sizeof kept.value.clusterDim, '\0');
  std::memcpy(bytes.data(), &kept.id, sizeof kept.id);
  std::memcpy(bytes.data() + value_offset, &kept.value, sizeof kept.value.clusterDim);
  if (kept.value.cooperative != 0) launch.attributes.push_back(std::move(bytes));
}

CUresult record(Recording& recording, const Launch& launch, ObjectId stream, const Forward& forward) {
  Log& log = recording.log;
  if (!launch.kernel) {
    log.note_gap("a kernel is from no module that the recording saw being loaded; its launches are left out");
    return forward();
  }
  if (cuda::waits_for_other_ranks(launch.kernel->name))
    log.note_gap(
        "NCCL is not in a libnccl.so of its own, so what it delivers is not recorded; a replay ends before "
        "its first kernel");
  recording.streams.enqueue(stream);
  const ObjectId kernel = recording.modules.id_of(*launch.kernel);
  std::vector<Pointer> reached;
  if (recording.memory.reaches_shared(launch.arguments)) {
    recording.await_host_functions(stream);
    reached = recording.memory.prepare_launch(launch.arguments);
  }
  recording.note_launcher();
  const std::uint64_t call = enter_launch(recording, launch, kernel, stream);
  const CUresult status = forward();
  log.leave(status);
  for (const Pointer& range : reached)
    if (status == CUDA_SUCCESS && recording.memory.find(range.address))
      recording.streams.add_work({Work::Sort::write, call, range}, stream);
  return status;
}

CUresult record(Recording& recording, const Copy& copy, std::optional<ObjectId> stream,
                const Forward& forward) {
  if (std::ranges::count(copy.size, 0) != 0) return forward();
  const ObjectId queue = stream.value_or(ObjectId{});
  recording.streams.enqueue(queue);
  if (const Block* source = recording.memory.find(copy.from.address); source && source->is_shared())
    recording.await_host_functions(queue);
  const Place to = place_of(recording, copy.to, copy.size);
  Place from = place_of(recording, copy.from, copy.size);
  if (to.is_plain() && from.is_plain()) return forward();
  if (!to.is_plain())
    take_source(recording, from);
  else if (from.shared && !from.pointer.is_invalid())
    recording.memory.record_host_writes(*from.shared, from.pointer.address, from.pointer.extent.span());
  const bool reads = !from.is_plain() && (to.is_plain() || to.shared);
  // The driver fills plain memory before it returns, even in a copy that has a stream. A small upload may
  // return before the work ahead of it has ended.
  constexpr Word largest_queued_upload = 64 << 10;
  const bool is_large_upload =
      (from.is_plain() || from.shared) && copy.size[0] * copy.size[1] * copy.size[2] > largest_queued_upload;
  const bool is_read_at_once = to.is_plain() && !copy.is_node;
  const bool waits = is_read_at_once || (!stream && (reads || is_large_upload));
  if (copy.is_node && from.is_plain() &&
      recording.memory.is_being_written(from.pointer.address, from.pointer.extent.span()))
    recording.log.note_gap(
        "a graph uploads host memory that an unfinished graph fills; a replay has its earlier bytes");
  const auto earlier = waits ? recording.streams.work_before(queue) : std::set<std::uint64_t>();

  recording.tensors.note_use(copy.to.address);
  if (waits) recording.memory.record_changed_uploads();
  recording.note_launcher();
  const std::uint64_t call = enter_copy(recording.log, to, from, copy.size, stream);
  const CUresult status = forward();
  recording.log.leave(status);
  if (status != CUDA_SUCCESS) return status;
  if (to.pointer.is_invalid() || from.pointer.is_invalid()) {
    recording.log.note_gap(unknown_memory);
    return status;
  }
  if ((to.shared && recording.memory.find(to.pointer.address)) || (to.is_plain() && copy.is_node))
    recording.streams.add_work({reads ? Work::Sort::read : Work::Sort::write, call, to.pointer}, queue);
  if (recording.watches_uploads && from.shared && stream && !reads)
    recording.memory.watch_upload(from.pointer);
  if (is_read_at_once) recording.log.readback(call, to.pointer);
  recording.memory.finish(earlier);
  if (waits) recording.memory.finish({call});
  return status;
}

CUresult record(Recording& recording, const Fill& fill, ObjectId stream, const Forward& forward) {
  if (fill.width == 0 || fill.height == 0) return forward();
  recording.streams.enqueue(stream);
  const Pointer range =
      recording.memory.pointer_to(fill.address, {.width = fill.width * fill.element_size,
                                                 .rows = fill.height,
                                                 .row_pitch = fill.height > 1 ? fill.pitch : 0});
  const Row row = fill.element_size == 1   ? Row::MemsetD8Async
                  : fill.element_size == 2 ? Row::MemsetD16Async
                                           : Row::MemsetD32Async;
  recording.tensors.note_use(fill.address);
  recording.note_launcher();
  const std::uint64_t call = recording.log.enter(row, range, fill.value, stream);
  const CUresult status = forward();
  recording.log.leave(status);
  if (status != CUDA_SUCCESS) return status;
  if (range.is_invalid())
    recording.log.note_gap(unknown_memory);
  else if (const Block* block = recording.memory.find(fill.address); block && block->is_shared())
    recording.streams.add_work({Work::Sort::write, call, range}, stream);
  return status;
}

}  // namespace clrepro::cuda_layer
