// Remembers the faults of a traced process, so that its end can be laid to the one that began it. A handler
// may survive a fault, let it strike again, raise it or another signal, or exit.
#pragma once

#include <csignal>
#include <map>
#include <optional>
#include <tuple>

#include "monitor/linux/image.h"
#include "monitor/watch.h"

namespace clrepro {

/// Whether a program's own mistakes raise this signal.
bool is_fault(int signal);

/// The Ending for a status as waitpid gives it, when nothing else is known.
Ending ending_of(int status);

/// For the tracing thread. The threads named are stopped.
class Faults {
 public:
  explicit Faults(pid_t pid);

  void signalled(pid_t thread, const siginfo_t& info);
  void exiting(pid_t thread);
  Ending ending(int status) const;

 private:
  Ending observe(pid_t thread, int signal, std::optional<std::uint64_t> address);
  Ending observe_fault(pid_t thread, int signal, std::uint64_t address);
  bool follows_from_fault(const Ending& later) const;
  /// The fault that an exit with this code stands for, if any.
  const Ending* unhandled_under_wine(int code) const;

  pid_t pid_;
  pid_t own_pid_;  ///< as the process knows it, which differs in a sandbox
  std::string program_;
  std::map<pid_t, Ending> chains_;  ///< each thread's first fault of its latest chain
  std::optional<Image> image_;      ///< as it was at the latest observation
  /// By thread, signal, instruction, stack pointer and callers.
  std::map<std::tuple<pid_t, int, std::uint64_t, std::uint64_t, std::vector<std::uint64_t>>, Ending> seen_;
  std::map<int, Ending> causes_;  ///< for each signal, what it would mean to die of it; for zero, to exit
};

}  // namespace clrepro
