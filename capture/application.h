// The user's application while it runs with the layer in it, and the processes that it leaves behind.
#pragma once

#include <memory>

#include "capture/session.h"

namespace clrepro {

/// While it lives, Ctrl-C and requests to end are the application's business.
class RunningApplication {
 public:
  /// Throws Error if it cannot be started.
  explicit RunningApplication(Launch launch);
  RunningApplication(const RunningApplication&) = delete;
  RunningApplication& operator=(const RunningApplication&) = delete;
  ~RunningApplication();

  Process& process();
  /// Whether the user holds it, or one of its children, as by Ctrl-Z.
  bool is_stopped();
  /// Its descendants that run on without it, but for recorders. Those that have ended are cleared away.
  std::vector<Survivor> survivors();
  bool was_interrupted() const;
  void forget_interruption();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

/// What may have kept the layer from seeing a program's calls on this system, as the end of a sentence.
std::string ways_past_the_layer();

}  // namespace clrepro
