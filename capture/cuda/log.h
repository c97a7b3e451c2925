// Writes calls into the ring, as the rows of format/cuda/functions.def. It needs the recording's lock.
#pragma once

#include <concepts>
#include <set>

#include "capture/layer/call_stacks.h"
#include "capture/layer/channel.h"
#include "capture/layer/current_test.h"
#include "format/cuda/collective.h"
#include "format/cuda/driver.h"
#include "format/cuda/rows.h"

namespace clrepro::cuda_layer {

using cuda::Row;
using layer::Payload;

/// Without a block it is null, or invalid if it has an address.
struct Pointer {
  ObjectId block{};
  Word offset = 0;
  Word address = 0;
  Extent extent = {};
  enum class Contents { none, stored, hashed } contents = Contents::none;

  bool is_invalid() const { return block == ObjectId{} && address != 0; }
};

/// Values that `add` has no other overload for.
using AddValue = std::function<void(Payload&)>;

class Log {
 public:
  explicit Log(const cuda::Driver& driver);

  layer::Channel channel{false};
  std::set<CUcontext> contexts;  ///< in which something was allocated or launched
  std::optional<CUdevice> device() const { return device_; }
  ObjectId new_id() { return ObjectId{++last_id_}; }
  /// The number of the next call.
  std::uint64_t calls() const { return calls_; }
  bool has_open_calls() const { return open_calls_ > 0; }
  /// Safe without the lock.
  bool holds_sticky_error() const { return holds_sticky_error_; }
  void note_gap(const std::string& sentence) { channel.note_gap(calls_, sentence); }
  void note_test(std::optional<std::uint64_t> google_test);
  const layer::CurrentTest& test() const { return test_; }
  /// Of the next call.
  void note_stack(const layer::CallStack& stack) { stacks_.announce(channel, calls_, stack); }

  /// Returns the call's number.
  template <class... Values>
  std::uint64_t enter(Row row, const Values&... values) {
    (add(values), ...);
    return send_enter(row);
  }
  void leave(CUresult status);
  template <class Made>
  void leave(Row row, CUresult status, const Made& made) {
    if (status == CUDA_SUCCESS) {
      message_.add(Tag::slot, describe(cuda::id_of(row)).params.size());
      add(made);
    }
    leave(status);
  }

  // Calls that the application did not make at this point, or not in this form.
  template <class... Values>
  void pretend(Row row, const Values&... values) {
    enter(row, values...);
    leave(CUDA_SUCCESS);
  }
  template <class Made, class... Values>
  void pretend_making(const Made& made, Row row, const Values&... values) {
    enter(row, values...);
    leave(row, CUDA_SUCCESS, made);
  }

  /// An upload for the trace that begins at the last checkpoint. The chunks of its bytes have been sent, and
  /// have these ids, unless there are so few bytes that they go into the call.
  void restore(const Pointer& destination, std::string_view bytes, std::span<const ChunkId> chunks);
  void host_write(Pointer range);
  void readback(std::uint64_t call, Pointer range);
  /// For a thread that ends.
  void give_back_thread_number();

 private:
  void add(std::integral auto number) { message_.add(Tag::number, static_cast<std::uint64_t>(number)); }
  void add(ObjectId id) { message_.add(id == ObjectId{} ? Tag::null : Tag::handle, id); }
  void add(const Triple& numbers);
  void add(std::string_view bytes) { message_.add_bytes(bytes); }
  void add(const std::vector<std::string>& list);
  void add(const Pointer& pointer);
  void add(const cuda::Collective& collective);
  void add(const AddValue& add_value) { add_value(message_); }

  std::uint64_t send_enter(Row row);
  void note_device();
  void note_libraries();
  ThreadId thread();

  const cuda::Driver& driver_;
  Payload message_;
  layer::CurrentTest test_;
  layer::CallStacks stacks_;
  const bool syncs_;
  std::atomic<bool> holds_sticky_error_ = false;
  std::uint64_t calls_ = 0;
  std::uint64_t open_calls_ = 0;
  std::uint64_t last_id_ = 3;  ///< after plain host memory, the platform and the device
  std::optional<CUdevice> device_;
  std::uint64_t library_changes_ = 0;
  std::uint32_t threads_ = 0;
  std::vector<ThreadId> free_threads_;
};

/// Called when a thread that has made a call ends.
void end_thread(void*);

}  // namespace clrepro::cuda_layer
