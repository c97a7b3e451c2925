// Tells the recorder where the application made a call. A stack is sent once, and named by a number after
// that.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "capture/layer/python_lines.h"

namespace clrepro::layer {

class Channel;

struct CallStack {
  std::uint64_t modules =
      0;  ///< changes with each dlopen and dlclose, after which an address may mean another line
  std::vector<std::uint64_t> addresses;
  std::string python;  ///< as python_lines gives them
  auto operator<=>(const CallStack&) const = default;
};

/// Of the calling thread, which must hold no lock of the layer's.
CallStack current_stack();

/// Whether the application waits at each new stack until the recorder has read it. That can hide a race, but
/// without it the lines of a library that is loaded just before the process ends may be lost.
enum class Pause { at_each, at_first };

class CallStacks {
 public:
  /// With the recording's lock held.
  void announce(Channel& channel, std::uint64_t call, const CallStack& stack, Pause pause = Pause::at_each);

 private:
  std::map<CallStack, std::uint64_t> numbers_;
};

}  // namespace clrepro::layer
