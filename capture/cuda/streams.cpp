#include "capture/cuda/streams.h"

namespace clrepro::cuda_layer {

ObjectId Streams::add_stream(CUstream stream, unsigned flags) {
  const ObjectId id = streams_[stream] = log_.new_id();
  if ((flags & CU_STREAM_NON_BLOCKING) == 0) blocking_.insert(id);
  return id;
}

void Streams::forget(const void* stream_or_event) {
  streams_.erase(stream_or_event);
  const auto event = events_.extract(stream_or_event);
  if (!event) return;
  for (Work& work : works) work.behind.erase(event.mapped());
}

ObjectId Streams::id_of(CUstream stream) {
  if (!stream || stream == CU_STREAM_LEGACY) return {};
  static thread_local char of_this_thread;
  auto* const key = stream == CU_STREAM_PER_THREAD ? reinterpret_cast<CUstream>(&of_this_thread) : stream;
  if (const auto known = streams_.find(key); known != streams_.end()) return known->second;
  unsigned flags = 0;
  if (key == stream) driver_.cuStreamGetFlags(stream, &flags);
  const ObjectId id = add_stream(key, flags);
  log_.pretend_making(id, Row::StreamCreate, flags, 0);
  return id;
}

ObjectId Streams::id_of(CUevent event) {
  if (!event) return {};
  if (const auto known = events_.find(event); known != events_.end()) return known->second;
  const ObjectId id = add_event(event);
  log_.pretend_making(id, Row::EventCreate);
  return id;
}

bool Streams::is_capturing(CUstream stream) const {
  CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
  if (has_open_capture() && stream && stream != CU_STREAM_LEGACY)
    driver_.cuStreamIsCapturing(stream, &status);
  return status != CU_STREAM_CAPTURE_STATUS_NONE;
}

void Streams::enqueue(ObjectId stream) {
  const auto is_blocking = [&](ObjectId other) { return blocking_.contains(other); };
  for (Work& work : works)
    if (stream == ObjectId{} ? std::ranges::any_of(work.behind, is_blocking)
                             : is_blocking(stream) && work.behind.contains({}))
      work.behind.insert(stream);
}

void Streams::record(ObjectId event, ObjectId stream) {
  enqueue(stream);
  for (Work& work : works)
    if (work.behind.contains(stream))
      work.behind.insert(event);
    else
      work.behind.erase(event);
}

void Streams::wait(ObjectId stream, ObjectId event) {
  if (stream == ObjectId{}) enqueue(stream);
  for (Work& work : works)
    if (work.behind.contains(event)) work.behind.insert(stream);
}

void Streams::add_work(Work work, ObjectId stream) {
  if (work.sort != Work::Sort::host_function)
    for (auto earlier = works.begin(); earlier != works.end();) {
      const bool is_same =
          earlier->range.address == work.range.address && earlier->range.extent == work.range.extent;
      // The host may see either's bytes once only the earlier one is known to have ended.
      if (earlier->sort == Work::Sort::read &&
          earlier->overlaps(work.range.address, work.range.extent.span()))
        earlier->sort = Work::Sort::write;
      earlier = is_same && earlier->behind.contains(stream) ? works.erase(earlier) : std::next(earlier);
    }
  work.behind = {stream};
  works.push_back(std::move(work));
}

std::set<std::uint64_t> Streams::work_before(std::optional<ObjectId> end) const {
  std::set<std::uint64_t> calls;
  for (const Work& work : works)
    if (work.sort != Work::Sort::host_function && (!end || work.behind.contains(*end)))
      calls.insert(work.call);
  return calls;
}

}  // namespace clrepro::cuda_layer
