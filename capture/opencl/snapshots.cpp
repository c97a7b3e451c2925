// Checkpoints, and the contents of memory that the trace did not see being written. Contents are recorded as
// ordinary writes just before their first use, so memory that lies idle costs nothing.
#include <thread>

#include "capture/opencl/interception.h"
#include "capture/opencl/recording.h"
#include "format/opencl/query.h"

namespace clrepro::layer {
namespace {

using Clock = std::chrono::steady_clock;
using namespace std::chrono_literals;

/// Brackets the calls that restore state, which a flight recorder does not count against its size.
class Restoring {
 public:
  explicit Restoring(Recording& recording) : recording_(recording) { tell(1); }
  Restoring(const Restoring&) = delete;
  Restoring& operator=(const Restoring&) = delete;
  ~Restoring() { tell(0); }

 private:
  void tell(std::uint64_t begins) noexcept {
    const std::lock_guard lock(recording_.mutex);
    recording_.channel.send(MessageKind::restoring, {begins});
  }
  Recording& recording_;
};

bool is_gated(const Recording& recording, const Object& queue) {
  return !Completion::gates(recording.completion.end_of_queue(queue.id)).empty();
}

void note_unreadable(Recording& recording, const std::string& what) {
  recording.note_gap("the contents of " + what + " from before the recording began could not be read");
}

/// Reads through a queue of our own, which no user event holds back, and records a write to `queue`; or to
/// ours if that `is_busy`: other queues may use the memory before a gate opens, and a blocking write would
/// pass for a wait that the application never made.
void restore(Recording& recording, const Object& memory, cl_command_queue queue, bool is_busy) {
  const cl_icd_dispatch& cl = *memory.cl;
  const bool is_image = memory.image.type != 0;
  const std::array<std::size_t, 3> origin{};
  std::array<std::size_t, 3> region{};
  std::ranges::copy(memory.image.size, region.begin());
  const std::uint64_t size =
      is_image ? std::uint64_t{memory.image.pixel} * region[0] * region[1] * region[2] : memory.size;
  if (size == 0) return note_unreadable(recording, "a pipe, or an image of an unknown format,");
  std::vector<char> bytes(size);
  auto* handle = pointer<_cl_mem>(memory.handle);
  auto* context = ask<cl_context>(cl.clGetCommandQueueInfo, queue, CL_QUEUE_CONTEXT);
  auto* device = ask<cl_device_id>(cl.clGetCommandQueueInfo, queue, CL_QUEUE_DEVICE);
  cl_command_queue own = cl.clCreateCommandQueue(context, device, 0, nullptr);
  if (!own) return note_unreadable(recording, "a memory object");

  // What the host may not read or write goes through a buffer that it may.
  const bool closed =
      (memory.flags & (CL_MEM_HOST_NO_ACCESS | CL_MEM_HOST_READ_ONLY | CL_MEM_HOST_WRITE_ONLY)) != 0;
  cl_mem stage = closed ? cl.clCreateBuffer(context, CL_MEM_READ_WRITE, size, nullptr, nullptr) : nullptr;
  cl_int status = CL_SUCCESS;
  if (stage)
    status = is_image ? cl.clEnqueueCopyImageToBuffer(own, handle, stage, origin.data(), region.data(), 0, 0,
                                                      nullptr, nullptr)
                      : cl.clEnqueueCopyBuffer(own, handle, stage, 0, 0, size, 0, nullptr, nullptr);
  if (status == CL_SUCCESS)
    status = is_image && !stage ? cl.clEnqueueReadImage(own, handle, CL_TRUE, origin.data(), region.data(), 0,
                                                        0, bytes.data(), 0, nullptr, nullptr)
                                : cl.clEnqueueReadBuffer(own, stage ? stage : handle, CL_TRUE, 0, size,
                                                         bytes.data(), 0, nullptr, nullptr);

  using enum FunctionId;
  const Restoring restoring(recording);
  if (is_busy) {
    pretend(recording, cl, clCreateCommandQueue, {word(context), word(device)}, word(own));
    queue = own;
  }
  if (status != CL_SUCCESS) {
    note_unreadable(recording, "a memory object");
  } else if (stage) {
    pretend(recording, cl, clCreateBuffer, {word(context), CL_MEM_COPY_HOST_PTR, size, word(bytes.data())},
            word(stage));
    if (is_image)
      pretend(recording, cl, clEnqueueCopyBufferToImage,
              {word(queue), word(stage), memory.handle, 0, word(&origin), word(&region)});
    else
      pretend(recording, cl, clEnqueueCopyBuffer, {word(queue), word(stage), memory.handle, 0, 0, size});
    pretend(recording, cl, clFinish, {word(queue)});
    pretend(recording, cl, clReleaseMemObject, {word(stage)});
  } else if (is_image) {
    pretend(recording, cl, clEnqueueWriteImage,
            {word(queue), memory.handle, CL_TRUE, word(&origin), word(&region), 0, 0, word(bytes.data())});
  } else {
    pretend(recording, cl, clEnqueueWriteBuffer,
            {word(queue), memory.handle, CL_TRUE, 0, size, word(bytes.data())});
  }
  if (is_busy) pretend(recording, cl, clReleaseCommandQueue, {word(own)});
  if (stage) cl.clReleaseMemObject(stage);
  cl.clReleaseCommandQueue(own);
}

/// Copies of the stale objects that a command uses, which are stale no longer. The lock must be held.
std::vector<Object> take_stale(Recording& recording, const Invocation& call) {
  std::vector<Object> stale;
  const auto take = [&](Object* memory) {
    if (!memory || memory->gone() || memory->storage().stale == Staleness::none) return;
    stale.push_back(memory->storage());
    memory->storage().stale = Staleness::none;
  };
  for (std::size_t i = 0; i < call.row.arity; ++i) {
    // Restored later, the object would overwrite what the command puts into its mapping.
    if (call.row.params[i].kind == Kind::host) take(recording.memory.mapped_at(call.words[i]).get());
    Object* object =
        call.row.params[i].kind == Kind::handle ? recording.objects.find(call.words[i]) : nullptr;
    if (!object) continue;
    take(object);
    for (const KernelArgument& argument : object->arguments) take(argument.memory.get());
    if (object->type == ObjectType::command_buffer)
      for (const auto& memory : recording.objects.living(ObjectType::memory)) take(memory.get());
  }
  return stale;
}

void restore_shared(Recording& recording, const Block& block,
                    const std::vector<std::shared_ptr<Object>>& queues) {
  const auto queue = std::ranges::find_if(queues, [&](const auto& candidate) {
    return candidate->references > 0 && candidate->parent && candidate->parent->handle == block.svm_context;
  });
  std::vector<char> bytes(block.size);
  if (queue == queues.end() || !(*queue)->cl->clEnqueueSVMMemcpy ||
      (*queue)->cl->clEnqueueSVMMemcpy(pointer<_cl_command_queue>((*queue)->handle), CL_TRUE, bytes.data(),
                                       pointer(block.base), block.size, 0, nullptr, nullptr) != CL_SUCCESS)
    return note_unreadable(recording, "device memory (USM or SVM)");
  const Restoring restoring(recording);
  pretend(recording, *(*queue)->cl, FunctionId::clEnqueueSVMMemcpy,
          {(*queue)->handle, CL_TRUE, block.base, word(bytes.data()), block.size});
}

/// Gives up the lock until `done` holds, or for a quarter of a second.
template <class Done>
bool await_briefly(std::unique_lock<std::mutex>& lock, Done done) {
  for (const auto limit = Clock::now() + 250ms; !done() && Clock::now() < limit; lock.lock()) {
    lock.unlock();
    std::this_thread::sleep_for(200us);
  }
  return done();
}

}  // namespace

bool drain(const cl_icd_dispatch& cl, cl_command_queue queue) {
  cl_event end = nullptr;
  if (!cl.clEnqueueMarkerWithWaitList ||
      cl.clEnqueueMarkerWithWaitList(queue, 0, nullptr, &end) != CL_SUCCESS)
    return false;
  cl.clFlush(queue);
  const auto status = [&] { return ask<cl_int>(cl.clGetEventInfo, end, CL_EVENT_COMMAND_EXECUTION_STATUS); };
  for (const auto limit = Clock::now() + 10s; status() > CL_COMPLETE && Clock::now() < limit;)
    std::this_thread::sleep_for(100us);
  const bool ended = status() == CL_COMPLETE;
  cl.clReleaseEvent(end);
  return ended;
}

bool finish_queues(Recording& recording, const std::set<ObjectId>* only) {
  std::unique_lock lock(recording.mutex);
  bool all = true;
  for (const auto& queue : recording.objects.living(ObjectType::queue)) {
    if (queue->references <= 0 || (only && !only->contains(queue->id))) continue;
    const bool gated = is_gated(recording, *queue);
    const std::uint64_t last_command = queue->last_command;
    lock.unlock();
    bool ended = !gated && drain(*queue->cl, pointer<_cl_command_queue>(queue->handle));
    lock.lock();
    ended = ended && queue->last_command == last_command;  // another thread may have added one
    lock.unlock();
    if (ended) pretend(recording, *queue->cl, FunctionId::clFinish, {queue->handle});
    all = all && ended;
    lock.lock();
  }
  return all;
}

void restore_contents(Recording& recording, const Invocation& call) {
  std::unique_lock lock(recording.mutex);
  const Object* queue = recording.objects.find(call.get(Role::queue), ObjectType::queue);
  if (const Object* buffer = recording.objects.find(call.get(Role::command_buffer)))
    queue = buffer->parent.get();
  if (!queue || recording.dormant) return;
  const std::vector<Object> stale = take_stale(recording, call);
  if (stale.empty()) return;
  auto* handle = pointer<_cl_command_queue>(queue->handle);
  const bool is_busy = is_gated(recording, *queue) || recording.memory.has_unfinished_commands();
  lock.unlock();
  if (std::ranges::count(stale, Staleness::being_written, &Object::stale) != 0) finish_queues(recording);
  for (const Object& memory : stale) restore(recording, memory, handle, is_busy);
}

void separate_results(Recording& recording, const Invocation& call) {
  std::unique_lock lock(recording.mutex);
  if (recording.waits_left == 0 || !recording.memory.can_separate(call.ticket)) return;
  const Object* queue = recording.objects.find(call.get(Role::queue), ObjectType::queue);
  if (!queue || is_gated(recording, *queue) || this_thread().depth > 0) return;
  --recording.waits_left;
  lock.unlock();
  const bool ended = drain(call.cl, pointer<_cl_command_queue>(call.get(Role::queue)));
  lock.lock();
  if (ended)
    recording.memory.separate(call.ticket);
  else
    recording.waits_left = 0;
}

void attempt_checkpoint(Recording& recording) {
  std::unique_lock lock(recording.mutex);
  if (recording.pausing) {
    await_briefly(lock, [&] { return !recording.pausing; });
    return;
  }
  const std::uint32_t wanted = recording.channel.ring().checkpoints_wanted;
  if (wanted == recording.checkpoints || Clock::now() < recording.next_attempt) return;

  recording.pausing = true;
  const auto began = Clock::now();
  const auto no_calls = [&] { return recording.open_calls == 0; };
  bool quiet = await_briefly(lock, no_calls);
  if (quiet) {
    const std::uint64_t calls = recording.calls + recording.objects.living(ObjectType::queue).size();
    lock.unlock();
    quiet = finish_queues(recording);
    lock.lock();
    quiet = quiet && await_briefly(lock, no_calls) && recording.calls <= calls;
  }
  if (!quiet) {
    recording.pausing = false;
    recording.next_attempt = Clock::now() + 4 * (Clock::now() - began);
    return;
  }

  recording.checkpoints = wanted;
  recording.dormant = false;
  recording.adopting = true;
  recording.memory.mute(false);
  recording.channel.send(MessageKind::checkpoint, {});
  recording.channel.start_afresh();
  recording.objects.forget_all(ObjectType::event);
  for (const auto& memory : recording.objects.living(ObjectType::memory))
    memory->storage().stale = Staleness::at_rest;
  const auto queues = recording.objects.living(ObjectType::queue);
  const auto programs = recording.objects.living(ObjectType::program);
  const std::vector<Block> unwatched = recording.memory.start_afresh();
  lock.unlock();
  for (const auto& program : programs)
    note_program_variables(recording, *program->cl, program->handle, GapScope::checkpoint);
  for (const Block& block : unwatched) restore_shared(recording, block, queues);
  lock.lock();
  recording.pausing = false;
}

}  // namespace clrepro::layer
