#include "replay/opencl/player/context_messages.h"

#include <condition_variable>
#include <mutex>

#include "format/failure.h"

namespace clrepro {
namespace {

struct LastMessage {
  std::mutex mutex;
  std::condition_variable came;
  std::string text;
};

LastMessage& last_message() {
  static auto& message = *new LastMessage;
  return message;
}

void CL_CALLBACK hear_context(const char* text, const void*, std::size_t, void*) {
  const std::lock_guard lock(last_message().mutex);
  last_message().text = text ? text : "";
  last_message().came.notify_all();
}

}  // namespace

void listen_to_context(const Call& call, Words& words) {
  const std::size_t position = *call.row().find(Kind::callback);
  // User data without a callback is an error, which must stay one.
  if (words[position] != 0 || words[position + 1] == 0) words[position] = word(&hear_context);
}

std::string context_message(std::int32_t status) {
  LastMessage& message = last_message();
  std::unique_lock lock(message.mutex);
  if (reports_device_failure(ApiName::opencl, status, true))
    message.came.wait_for(lock, std::chrono::milliseconds(50), [&] { return !message.text.empty(); });
  return message.text;
}

}  // namespace clrepro
