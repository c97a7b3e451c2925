// The part of standard_streams.h that speaks up when a user has heard nothing for long.
#include <fmt/core.h>

#include <atomic>
#include <chrono>

#include "base/standard_streams.h"
#include "base/terminal.h"

namespace clrepro {
namespace {

using Moment = std::chrono::steady_clock::time_point;

std::atomic<Moment> last_message = Moment::max();

}  // namespace

void note_message() { last_message = std::chrono::steady_clock::now(); }

bool silence_is_long() {
  const Moment now = std::chrono::steady_clock::now();
  Moment last = last_message;
  return last < now - std::chrono::seconds(20) && last_message.compare_exchange_strong(last, now);
}

void break_silence(std::string_view sentence) {
  fmt::print(stderr, "{}clrepro: {}\n", is_terminal(stderr) ? "\r\33[K" : "", sentence);
}

}  // namespace clrepro
