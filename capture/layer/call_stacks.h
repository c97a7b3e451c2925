// Tells the recorder where the application made a call. A stack is sent once, and named by a number after
// that.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

namespace clrepro::layer {

class Channel;

struct CallStack {
  std::uint64_t modules =
      0;  ///< changes with each dlopen and dlclose, after which an address may mean another line
  std::vector<std::uint64_t> addresses;
  std::string python;  ///< as python_lines gives them
  auto operator<=>(const CallStack&) const = default;
};

enum class Languages { compiled, also_python };

/// Of the calling thread, which must hold no lock of the layer's.
CallStack current_stack(Languages languages);

class CallStacks {
 public:
  /// With the recording's lock held. For a new stack it waits until the recorder has read the addresses,
  /// since the call may end the process.
  void announce(Channel& channel, std::uint64_t call, const CallStack& stack);

 private:
  std::map<CallStack, std::uint64_t> numbers_;
};

}  // namespace clrepro::layer
