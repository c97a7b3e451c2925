// Stands between the driver and the application's callbacks, to record where each begins and ends.
#include <cerrno>

#include "base/probe.h"
#include "capture/opencl/interception.h"
#include "capture/opencl/recording.h"

namespace clrepro::layer {
namespace {

struct Registration {
  Recording* recording = nullptr;
  std::uint32_t checkpoints = 0;  ///< a callback from before a checkpoint is not in the trace
  ObjectId id{};
  Word function = 0;  ///< null where the application gave no context callback
  Word data = 0;
  Notify notify{};
  bool once = true;
  Completion::Point end;  ///< of its event
  ObjectId linked{};      ///< the program that clLinkProgram has not returned yet
  const cl_icd_dispatch* cl = nullptr;
};

std::atomic<Registration*> last_context;

constexpr std::size_t position_of_data(Notify notify) {
  return notify == Notify::object ? 1 : notify == Notify::event ? 2 : 3;
}

/// Returns whether the callback is part of the trace.
bool begin_callback(const Registration& registration, const Words& words) noexcept {
  // Every prototype begins with the object or the message, and that of an event goes on with its status.
  const Word subject = words[0];
  const auto status = static_cast<cl_int>(registration.notify == Notify::event ? words[1] : 0);
  Recording& recording = *registration.recording;
  if (!is_current(recording)) return false;
  const std::lock_guard lock(recording.mutex);
  const std::string_view text =
      registration.notify == Notify::context_error && subject != 0 ? readable_text(subject).value_or("") : "";
  if (!text.empty()) recording.channel.send_text(MessageKind::remark, text);
  if (registration.function == 0 || recording.dormant || registration.checkpoints != recording.checkpoints)
    return false;
  if (const Object* known = recording.objects.find(subject);
      registration.linked != ObjectId{} && subject != 0 && (!known || known->id != registration.linked))
    recording.objects.add(subject, ObjectType::program, registration.linked, registration.cl);

  const ThreadId thread{thread_number(recording)};

  ++recording.open_calls;
  recording.message.add(Tag::callback, registration.id);
  recording.message.add_bytes(text.substr(0, chunk_size));
  recording.channel.send(MessageKind::entry, recording.message,
                         {.kind = EntryKind::callback_begin, .thread = thread, .status = status});
  if (status == CL_COMPLETE) recording.memory.reach(registration.end, thread);
  return true;
}

void end_callback(Registration* registration, bool recorded) noexcept {
  Recording& recording = *registration->recording;
  if (!is_current(recording)) return;
  const std::lock_guard lock(recording.mutex);
  if (recorded) {
    --recording.open_calls;
    recording.channel.send(MessageKind::entry, recording.message,
                           {.kind = EntryKind::callback_end, .thread = ThreadId{thread_number(recording)}});
  }
  if (registration->once) delete registration;
}

template <Notify notify, class... Argument>
void CL_CALLBACK pass_on_callback(Argument... given) {
  if (notify == Notify::context_error && this_thread().repeating) return;
  Words words{given...};
  Word& data = words[position_of_data(notify)];
  // Oclgrind forgets the user's data when it tells a context of an error.
  auto* registration = data != 0 ? pointer<Registration>(data) : last_context.load();
  if (data != 0) data = registration->data;

  ThreadState& thread = this_thread();
  const bool was_inside = std::exchange(thread.inside, true);
  const bool recorded = begin_callback(*registration, words);
  thread.inside = false;
  ++thread.depth;
  if (registration->function != 0) invoke(pointer(registration->function), words);
  --thread.depth;
  thread.inside = true;
  end_callback(registration, recorded);
  thread.inside = was_inside;
}

Word stand_in_for(Notify notify) {
  switch (notify) {
    case Notify::context_error:
      return word(&pass_on_callback<Notify::context_error, Native, Native, Native, Native>);
    case Notify::event:
      return word(&pass_on_callback<Notify::event, Native, Native, Native>);
    case Notify::svm_free:
      return word(&pass_on_callback<Notify::svm_free, Native, Native, Native, Native>);
    default:
      return word(&pass_on_callback<Notify::object, Native, Native>);
  }
}

}  // namespace

void add_callback(Recording& recording, Invocation& call, std::size_t position) {
  const Notify notify = call.row.params[position].notify;
  Word& function = call.words[position];
  Word& data = call.words[position + 1];
  const ObjectId id = function != 0 ? recording.objects.new_id() : ObjectId{};
  recording.message.add(function != 0 ? Tag::callback : Tag::null, id);
  recording.message.add(data != 0 ? Tag::out : Tag::null);
  // A GPU's driver explains a fault only to the context's callback, so every context gets one.
  if (function == 0 && (data != 0 || notify != Notify::context_error)) return;

  const bool is_build = call.row.trait == Trait::build;
  auto* registration = new Registration{&recording,
                                        recording.checkpoints,
                                        id,
                                        function,
                                        data,
                                        notify,
                                        notify != Notify::context_error && !is_build,
                                        {},
                                        is_build ? call.made : ObjectId{},
                                        &call.cl};
  if (const Object* event = recording.objects.find(call.get(Role::subject_event), ObjectType::event);
      event && call.get(Role::execution_status) == CL_COMPLETE)
    registration->end = recording.completion.end_of_events({&event->id, 1});
  if (notify == Notify::context_error) last_context = registration;
  function = stand_in_for(notify);
  data = word(registration);
}

}  // namespace clrepro::layer
