#include "capture/recorder/ring_reader.h"

#include "base/files.h"

namespace clrepro {

RingReader::RingReader(const MirroredMemory::Name& name)
    : ring_(static_cast<Ring*>(Ring::memory.open(name))) {
  if (!ring_) throw system_error("cannot reach the application's shared memory");
}

void RingReader::announce(RingState state) const {
  ring_->state = state;
  Ring::wake(ring_->layer_asleep);
}

void RingReader::ask_for_permission() const {
  announce(RingState::forbidden);
  const auto answered = [&] { return ring_->state != RingState::forbidden; };
  for (int i = 0; i < 100 && !answered(); ++i) Ring::sleep(ring_->recorder_asleep, 50, answered);
}

void RingReader::drain(const std::function<void(const Received&)>& take) {
  constexpr std::uint64_t report_interval = std::uint64_t{128} << 10;
  const auto require = [](bool intact) {
    if (!intact) throw Error(ring_damaged);
  };
  const std::uint64_t end = ring_->written.load(std::memory_order_acquire);
  require(end >= read_ && end - read_ <= Ring::capacity);
  for (std::uint64_t reported = read_; read_ < end;) {
    const auto* place = reinterpret_cast<const MessageHeader*>(ring_->at(read_));
    const MessageHeader header = *place;
    require(header.position == read_ && header.size() <= end - read_ &&
            (!header.is_chunk() || header.entry.tokens == 0) && header.hash(*place) == header.check);
    const std::span tokens(reinterpret_cast<const Token*>(place + 1), header.entry.tokens);
    take({header, tokens, {reinterpret_cast<const char*>(tokens.data() + tokens.size()), header.bytes}});
    read_ += header.size();
    if (read_ < end && read_ - reported < report_interval) continue;
    ring_->read = reported = read_;
    Ring::wake(ring_->layer_asleep);
  }
}

}  // namespace clrepro
