// Streams, events, waits and host functions.
#include <memory>

#include "capture/cuda/hooks.h"

namespace clrepro::cuda_layer {
namespace {

CUresult create_prioritized_stream(Invocation& call, const CUstream* stream, unsigned flags,
                                   std::uint32_t priority) {
  Recording& recording = call.recording;
  recording.log.enter(Row::StreamCreate, flags, priority);
  const CUresult status = call.forward();
  recording.log.leave(Row::StreamCreate, status,
                      status == CUDA_SUCCESS ? recording.streams.add_stream(*stream, flags) : ObjectId{});
  return status;
}

CUresult create_stream(Invocation& call, const CUstream* stream, unsigned flags) {
  return create_prioritized_stream(call, stream, flags, 0);
}

CUresult create_event(Invocation& call, const CUevent* event) {
  Recording& recording = call.recording;
  recording.log.enter(Row::EventCreate);
  const CUresult status = call.forward();
  recording.log.leave(Row::EventCreate, status,
                      status == CUDA_SUCCESS ? recording.streams.add_event(*event) : ObjectId{});
  return status;
}

template <Row row, class Handle>
CUresult destroy(Invocation& call, Handle handle) {
  Streams& streams = call.recording.streams;
  const ObjectId id = streams.id_of(handle);
  streams.forget(handle);
  if constexpr (row == Row::EventDestroy) streams.captured_events.erase(handle);
  return call.record_as(row, id);
}

CUresult record_event(Invocation& call, CUevent event, CUstream stream) {
  Streams& streams = call.recording.streams;
  if (call.is_capturing(stream)) {
    streams.captured_events.insert(event);
    return call.forward();
  }
  streams.captured_events.erase(event);
  const ObjectId event_id = streams.id_of(event);
  const ObjectId stream_id = call.stream_id(stream);
  streams.record(event_id, stream_id);
  return call.record_as(Row::EventRecord, event_id, stream_id);
}

CUresult wait_for_event(Invocation& call, CUstream stream, CUevent event) {
  Streams& streams = call.recording.streams;
  if (call.is_capturing(stream) || streams.captured_events.contains(event)) return call.forward();
  const ObjectId event_id = streams.id_of(event);
  const ObjectId stream_id = call.stream_id(stream);
  streams.wait(stream_id, event_id);
  return call.record_as(Row::StreamWaitEvent, stream_id, event_id);
}

template <class... End>
CUresult record_wait(Invocation& call, Row row, End... end) {
  Recording& recording = call.recording;
  const auto awaited = recording.streams.work_before(std::optional<ObjectId>(end...));
  const bool only_asks = row == Row::StreamQuery || row == Row::EventQuery;
  if (!only_asks) recording.memory.record_changed_uploads();
  const CUresult status = only_asks ? call.forward() : call.record_as(row, end...);
  if (status != CUDA_SUCCESS) return status;
  if (only_asks) {
    recording.memory.record_changed_uploads(Memory::Watching::goes_on);
    recording.log.pretend(row, end...);
  }
  recording.memory.finish(awaited);
  return status;
}

CUresult await_context(Invocation& call) { return record_wait(call, Row::CtxSynchronize); }

template <Row row>
CUresult await_stream(Invocation& call, CUstream stream) {
  const ObjectId id = call.stream_id(stream);
  // A blocking stream waits for the legacy one only when it is given work, and a wait for it gives it none.
  if (id == ObjectId{}) call.recording.streams.enqueue(id);
  return record_wait(call, row, id);
}

template <Row row>
CUresult await_event(Invocation& call, CUevent event) {
  return record_wait(call, row, call.recording.streams.id_of(event));
}

/// That it runs tells the application that the work before it has ended. In the trace, that is a wait for an
/// event.
struct HostFunction {
  Recording& recording;
  void* function;
  Word argument;
  std::uint64_t call;
  ObjectId event;
  std::set<std::uint64_t> earlier;

  static void run(std::unique_ptr<HostFunction> self, const Words& arguments) {
    Recording& recording = self->recording;
    {
      const std::lock_guard lock(recording.mutex);
      recording.log.pretend(Row::EventSynchronize, self->event);
      recording.memory.finish(self->earlier);
      recording.log.pretend(Row::EventDestroy, self->event);
    }
    invoke(self->function, arguments);
    const std::lock_guard lock(recording.mutex);
    std::erase_if(recording.streams.works, [&](const Work& work) { return work.call == self->call; });
    recording.host_function_ended.notify_all();
  }
};

void run_host_function(HostFunction* own) {
  HostFunction::run(std::unique_ptr<HostFunction>(own), {own->argument});
}

void run_callback(CUstream stream, CUresult status, HostFunction* own) {
  HostFunction::run(std::unique_ptr<HostFunction>(own),
                    {word(stream), static_cast<Word>(status), own->argument});
}

template <auto runner>
CUresult queue_host_function(Invocation& call, CUstream stream, void* function, Word argument) {
  Recording& recording = call.recording;
  if (!function || call.is_capturing(stream)) return call.forward();
  const ObjectId id = call.stream_id(stream);
  recording.streams.enqueue(id);
  // It may run before the driver returns, so all of it is in the trace first.
  auto* const own = new HostFunction{recording,
                                     function,
                                     argument,
                                     recording.log.calls(),
                                     recording.log.new_id(),
                                     recording.streams.work_before(id)};
  const std::uint64_t number = own->call;
  recording.log.pretend_making(own->event, Row::LaunchHostFunc, id);
  recording.streams.add_work({Work::Sort::host_function, number}, id);
  call.words[1] = reinterpret_cast<Word>(runner);
  call.words[2] = word(own);
  const CUresult status = call.forward();
  if (status == CUDA_SUCCESS) return status;
  delete own;
  std::erase_if(recording.streams.works, [&](const Work& work) { return work.call == number; });
  return status;
}

}  // namespace

std::vector<Hook> stream_hooks() {
  return {hook<create_stream>("cuStreamCreate"),
          hook<create_prioritized_stream>("cuStreamCreateWithPriority"),
          hook<destroy<Row::StreamDestroy, CUstream>>("cuStreamDestroy"),
          hook<create_event>("cuEventCreate"),
          hook<destroy<Row::EventDestroy, CUevent>>("cuEventDestroy"),
          hook<record_event>("cuEventRecord"),
          hook<record_event>("cuEventRecordWithFlags"),
          hook<wait_for_event>("cuStreamWaitEvent"),
          hook<await_context>("cuCtxSynchronize"),
          hook<await_stream<Row::StreamSynchronize>>("cuStreamSynchronize"),
          hook<await_stream<Row::StreamQuery>>("cuStreamQuery"),
          hook<await_event<Row::EventSynchronize>>("cuEventSynchronize"),
          hook<await_event<Row::EventQuery>>("cuEventQuery"),
          hook<queue_host_function<run_host_function>>("cuLaunchHostFunc"),
          hook<queue_host_function<run_callback>>("cuStreamAddCallback")};
}

}  // namespace clrepro::cuda_layer
