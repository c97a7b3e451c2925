// Saves the application's device memory for a flight recorder. Where the GPU has room, the memory is copied
// there at once, and a thread of the layer sends the copy while the application goes on.
#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>

#include "capture/cuda/log.h"

namespace clrepro::cuda_layer {

struct Recording;

/// All members but `stop_sender` need the recording's lock.
class Checkpoints {
 public:
  explicit Checkpoints(Recording& recording) : recording_(recording) {}

  /// Before a launch: makes one, if the recorder has asked for it and nothing is under way.
  void attempt();
  /// Frees the GPU memory that holds a copy, and abandons that checkpoint unless it has been sent. Returns
  /// whether there was any. It gives up the lock for a moment.
  bool give_up();
  Word spare_bytes() const { return spare_size_; }
  /// For an exit handler, after which the driver may be gone.
  void stop_sender();

 private:
  using Clock = std::chrono::steady_clock;
  /// One call of the trace restores it.
  struct Piece {
    Pointer destination;
    CUdeviceptr source = 0;
  };

  bool has_rested();
  std::vector<Piece> live_memory();
  /// False if the GPU has no room to spare, or there is so little that a pause does not matter.
  bool copy_on_device(std::vector<Piece>& pieces);
  void start_sender(std::vector<Piece> pieces);
  /// False if it was stopped, or the memory could not be read. The sender's thread is called without the
  /// lock.
  bool send(const std::vector<Piece>& pieces, CUstream stream, bool has_lock);

  Recording& recording_;
  std::uint32_t begun_ = 0;
  Clock::time_point earliest_;
  bool has_told_of_delay_ = false;
  std::vector<char> staging_;
  CUdeviceptr spare_ = 0;
  Word spare_size_ = 0;
  std::atomic<bool> is_sending_ = false;
  std::atomic<bool> must_stop_ = false;
  std::condition_variable_any sender_ended_;
};

}  // namespace clrepro::cuda_layer
