#include "capture/cuda/checkpoints.h"

#include <csignal>
#include <thread>
#include <unordered_set>

#include "base/libraries.h"
#include "capture/cuda/recording.h"

namespace clrepro::cuda_layer {
namespace {

constexpr Word largest_piece = Word{16} << 20;

struct Span {
  Word begin = 0;
  Word end = 0;
};

/// Of a framework's pool, only what its tensors hold.
std::vector<Span> spans_in_use(const Block& block, const Tensors& tensors) {
  constexpr Word widest_hole = 64 << 10;
  const Word end = block.address + block.size;
  if (!block.is_pool) return {{block.address, end}};
  std::vector<Span> spans;
  auto next = tensors.alive().upper_bound(block.address);
  if (next != tensors.alive().begin()) --next;
  for (; next != tensors.alive().end() && next->first < end; ++next) {
    const Span span{std::max(next->first, block.address), std::min(next->second.end(), end)};
    if (span.begin >= span.end) continue;
    if (!spans.empty() && span.begin - spans.back().end <= widest_hole)
      spans.back().end = span.end;
    else
      spans.push_back(span);
  }
  return spans;
}

/// Runs `action` with the lock.
template <class Action>
void with_lock(std::mutex& mutex, bool has_lock, const Action& action) {
  const auto lock = has_lock ? std::unique_lock<std::mutex>() : std::unique_lock(mutex);
  action();
}

}  // namespace

bool Checkpoints::has_rested() {
  if (Clock::now() >= earliest_) return true;
  if (!std::exchange(has_told_of_delay_, true))
    warn_from_inside(
        "--keep is too small for this job's memory: checkpoints would take over a twentieth of its time, so "
        "they come later, and the trace grows beyond that size");
  return false;
}

std::vector<Checkpoints::Piece> Checkpoints::live_memory() {
  Memory& memory = recording_.memory;
  std::vector<Piece> pieces;
  for (const auto& [address, block] : memory.blocks()) {
    if (block.is_shared() || block.id == ObjectId{} || !memory.find(address)) continue;
    for (const Span& span : spans_in_use(block, recording_.tensors))
      for (Word from = span.begin; from < span.end; from += largest_piece)
        pieces.push_back(
            {memory.pointer_to(from, Extent::linear(std::min(largest_piece, span.end - from))), from});
  }
  return pieces;
}

bool Checkpoints::copy_on_device(std::vector<Piece>& pieces) {
  const cuda::Driver& driver = recording_.driver;
  Word size = 0;
  for (const Piece& piece : pieces) size += piece.destination.extent.width;
  // Other processes may need the GPU's memory too.
  if (size <= 2 * largest_piece || size > driver.free_memory() / 2 ||
      driver.cuMemAlloc(&spare_, size) != CUDA_SUCCESS)
    return false;
  spare_size_ = size;
  bool is_copied = true;
  for (CUdeviceptr next = spare_; const Piece& piece : pieces) {
    is_copied &=
        driver.cuMemcpyAsync(next, piece.source, piece.destination.extent.width, nullptr) == CUDA_SUCCESS;
    next += piece.destination.extent.width;
  }
  if (driver.cuCtxSynchronize() != CUDA_SUCCESS || !is_copied) return false;
  for (CUdeviceptr next = spare_; Piece & piece : pieces)
    piece.source = std::exchange(next, next + piece.destination.extent.width);
  return true;
}

bool Checkpoints::send(const std::vector<Piece>& pieces, CUstream stream, bool has_lock) {
  const cuda::Driver& driver = recording_.driver;
  Log& log = recording_.log;
  std::unordered_set<ChunkId> sent;
  for (const Piece& piece : pieces) {
    const Word size = piece.destination.extent.width;
    if (must_stop_ ||
        driver.cuMemcpyAsync(word(staging_.data()), piece.source, size, stream) != CUDA_SUCCESS ||
        driver.cuStreamSynchronize(stream) != CUDA_SUCCESS)
      return false;
    std::vector<ChunkId> ids;
    for (Word from = 0; from < size && size > inline_size; from += chunk_size) {
      const std::string_view chunk(&staging_[from], std::min<Word>(chunk_size, size - from));
      const ChunkId id = ids.emplace_back(hash_chunk(chunk.data(), chunk.size()));
      if (!sent.insert(id).second) continue;
      // The application's calls must not have to queue behind these.
      while (!has_lock && !must_stop_ && !log.channel.is_nearly_empty())
        std::this_thread::sleep_for(std::chrono::microseconds(50));
      if (must_stop_) return false;
      with_lock(recording_.mutex, has_lock, [&] { log.channel.send_restored_chunk(id, chunk); });
    }
    with_lock(recording_.mutex, has_lock,
              [&] { log.restore(piece.destination, {staging_.data(), size}, ids); });
  }
  return true;
}

void Checkpoints::start_sender(std::vector<Piece> pieces) {
  CUcontext context = nullptr;
  recording_.driver.cuCtxGetCurrent(&context);
  const auto run = [this, context, pieces = std::move(pieces)] {
    const cuda::Driver& driver = recording_.driver;
    // Otherwise this thread's waits would end any stream capture that the application begins.
    CUstreamCaptureMode relaxed = CU_STREAM_CAPTURE_MODE_RELAXED;
    driver.cuThreadExchangeStreamCaptureMode(&relaxed);
    driver.cuCtxSetCurrent(context);
    CUstream stream = nullptr;
    const bool is_sent =
        driver.cuStreamCreateWithPriority(&stream, CU_STREAM_NON_BLOCKING, 0) == CUDA_SUCCESS &&
        send(pieces, stream, false);
    driver.cuStreamDestroy(stream);
    const std::lock_guard lock(recording_.mutex);
    if (!is_sent) recording_.log.channel.send(MessageKind::checkpoint_abandoned, {});
    is_sending_ = false;
    sender_ended_.notify_all();
  };
  // The application's signals are for its own threads.
  sigset_t all{};
  sigset_t own{};
  ::sigfillset(&all);
  ::pthread_sigmask(SIG_SETMASK, &all, &own);
  std::thread(run).detach();
  ::pthread_sigmask(SIG_SETMASK, &own, nullptr);
  is_sending_ = true;
}

void Checkpoints::stop_sender() {
  must_stop_ = true;
  // This thread may be exiting with the lock, for which the sender would wait.
  for (int waits = 0; is_sending_ && waits < 1000; ++waits)
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
}

bool Checkpoints::give_up() {
  if (spare_size_ == 0) return false;
  must_stop_ = true;
  sender_ended_.wait(recording_.mutex, [&] { return !is_sending_; });
  must_stop_ = false;
  if (std::exchange(spare_size_, 0) != 0) recording_.driver.cuMemFree(spare_);
  return true;
}

void Checkpoints::attempt() {
  Log& log = recording_.log;
  Streams& streams = recording_.streams;
  const bool is_wanted = log.channel.ring().checkpoints_wanted.load(std::memory_order_relaxed) > begun_;
  if (is_sending_ || (!is_wanted && spare_size_ == 0)) return;
  // A host function would wait for our lock, and a capture forbids the wait.
  if (log.has_open_calls() || streams.has_open_capture() ||
      std::ranges::count(streams.works, Work::Sort::host_function, &Work::sort) != 0)
    return;
  give_up();
  if (!is_wanted || !has_rested() || recording_.driver.cuCtxSynchronize() != CUDA_SUCCESS) return;
  const auto began = Clock::now();
  log.pretend(Row::CtxSynchronize);
  recording_.memory.finish(streams.work_before(std::nullopt));
  std::vector<Piece> pieces = live_memory();
  ++begun_;
  log.channel.send(MessageKind::checkpoint, {pieces.size()});
  log.channel.start_afresh();
  if (!recording_.arrays.empty())
    log.channel.note_gap(log.calls(), "the contents of arrays from before the trace began are missing",
                         layer::GapScope::checkpoint);
  for (const auto& [limit, value] : recording_.limits) log.pretend(Row::CtxSetLimit, limit, value);
  recording_.memory.forget_contents();
  staging_.resize(largest_piece);
  if (copy_on_device(pieces))
    start_sender(std::move(pieces));
  else if (!send(pieces, nullptr, true))
    log.channel.send(MessageKind::checkpoint_abandoned, {});
  // Nobody notices a shorter pause.
  if (const auto pause = Clock::now() - began; pause > std::chrono::milliseconds(500))
    earliest_ = began + 20 * pause;
}

}  // namespace clrepro::cuda_layer
