#include "model/cuda/stream_order.h"

#include "model/cuda/calls.h"

namespace clrepro::cuda {
namespace {

void raise_to(std::map<ObjectId, std::uint64_t>& clock, const std::map<ObjectId, std::uint64_t>& other) {
  for (const auto& [stream, number] : other) clock[stream] = std::max(clock[stream], number);
}

}  // namespace

/// The legacy stream and the blocking ones wait for each other.
StreamOrder::Clock& StreamOrder::enqueue(ObjectId stream) {
  Clock& clock = streams_[stream];
  raise_to(clock, known_to_host_);
  if (blocking_.contains(stream)) raise_to(clock, streams_[{}]);
  if (stream == ObjectId{})
    for (const ObjectId other : blocking_) raise_to(clock, streams_[other]);
  return clock;
}

StreamOrder::Place StreamOrder::see(const Call& call) {
  constexpr std::uint64_t non_blocking = 1;
  const ObjectId stream = call.find(Role::queue).id();
  const ObjectId event = call.find(Role::subject_event).id();
  const Row row = row_of(call);
  if (call.failed()) return {};
  if (row == Row::StreamCreate && (call.find(Role::flags).number() & non_blocking) == 0)
    blocking_.insert(call.result.id());
  // The driver waits for all work before it frees memory.
  if (row == Row::CtxSynchronize || (call.meaning() == Meaning::free && row != Row::MemFreeAsync))
    for (const auto& [id, clock] : streams_) raise_to(known_to_host_, clock);
  if (row == Row::StreamSynchronize || row == Row::StreamQuery) raise_to(known_to_host_, enqueue(stream));
  if (row == Row::EventSynchronize || row == Row::EventQuery) raise_to(known_to_host_, events_[event]);
  if (row == Row::EventDestroy) events_.erase(event);
  if (row == Row::EventRecord) events_[event] = enqueue(stream);
  if (row == Row::LaunchHostFunc) events_[call.result.id()] = enqueue(stream);
  if (row == Row::StreamWaitEvent) raise_to(enqueue(stream), events_[event]);
  if (call.meaning() != Meaning::launch && call.meaning() != Meaning::copy && call.meaning() != Meaning::fill)
    return {};

  Clock& clock = enqueue(stream);
  const Place place{stream, ++clock[stream]};
  if (!call.row().has(Role::queue) || call.find(Role::destination_pointer).id() == plain_host)
    raise_to(known_to_host_, clock);
  return place;
}

bool StreamOrder::has(const Clock& clock, Place place) {
  const auto reached = clock.find(place.stream);
  return reached != clock.end() && reached->second >= place.number;
}

}  // namespace clrepro::cuda
