// The recorder's end of the ring.
#pragma once

#include <functional>
#include <span>
#include <string_view>

#include "capture/ring.h"

namespace clrepro {

/// A message, valid while it is being taken.
struct Received {
  const MessageHeader& header;
  std::span<const Token> tokens;
  std::string_view bytes;
};

class RingReader {
 public:
  explicit RingReader(const MirroredMemory::Name& name);
  RingReader(const RingReader&) = delete;
  RingReader& operator=(const RingReader&) = delete;
  /// Tells the layer to stop.
  ~RingReader() { announce(RingState::closed); }

  Ring& ring() const { return *ring_; }
  void announce(RingState state) const;
  /// Asks the layer to let us trace the application, and waits a moment for it to do so.
  void ask_for_permission() const;
  /// Passes on the messages that are there now. Throws Error if the application has written over them.
  void drain(const std::function<void(const Received&)>& take);
  std::uint64_t backlog() const { return ring_->written - read_; }

 private:
  Ring* ring_;
  std::uint64_t read_ = 0;
};

}  // namespace clrepro
