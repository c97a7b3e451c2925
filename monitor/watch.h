// Follows one process from outside, through ptrace or as its debugger, and says how it ended.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/process.h"
#include "format/outcome.h"

namespace clrepro {

struct Ending {
  enum class How {
    exited,
    signalled,
    replaced,  ///< it called exec
    unknown,   ///< it is gone, and without ptrace its status was not to be had
  };
  How how = How::unknown;
  int code = 0;               ///< the exit status or the signal
  ProcessId thread = 0;       ///< that took the signal or called exit; zero if not known
  bool from_outside = false;  ///< another process or the terminal sent the signal
  /// The signal that began the end, which a handler may have turned into another signal or an exit; or zero.
  int fault = 0;
  std::optional<std::uint64_t> fault_address;
  bool stack_overflow = false;
  std::string abort_message;         ///< glibc's, from a failed assertion or a damaged heap
  bool aborts_for_faults = false;    ///< a library in an abort's stack has a `fault_message` of the quirks
  std::optional<Stack> stack;        ///< of that thread
  std::string program;               ///< the module name of the executable
  std::vector<std::string> drivers;  ///< the modules in the stack that offer OpenCL's entry points
};

/// Whether the system would let us trace the process, found without doing so.
bool may_trace(ProcessId pid);

/// The process sees no difference: its signals, stops and children are its own. Any thread may use a Watch.
class Watch {
 public:
  /// `pid` need not be a child. Without `use_ptrace`, or if ptrace is refused, there are no stacks.
  Watch(ProcessId pid, bool use_ptrace);
  Watch(const Watch&) = delete;
  Watch& operator=(const Watch&) = delete;
  /// Lets a process that still runs go on.
  ~Watch();

  /// Why ptrace was refused, naming the setting; empty otherwise.
  const std::string& refusal() const;
  /// Returns at once when the process ends, and with nothing if it still runs after `limit`.
  std::optional<Ending> wait(Seconds limit);
  /// Stops all threads for a moment.
  std::vector<Stack> stacks();
  /// Whether a signal or a debugger holds the process.
  bool is_stopped() const;
  /// Gives up ptrace, for another that needs it. From now on there are no stacks.
  void let_go();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace clrepro
