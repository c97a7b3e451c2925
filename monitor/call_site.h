// Picks the application's own lines out of a stack.
#pragma once

#include <memory>
#include <span>

#include "base/process.h"
#include "format/outcome.h"

namespace clrepro {

/// Without those of the language's runtime, the loader and an interpreter.
CallSite application_lines(std::span<const Frame> frames);

/// The same for the frames that led to the innermost OpenCL call; empty if the stack is in none.
CallSite lines_behind_call(const Stack& stack);

/// Reads the return addresses of a process that runs. It needs no ptrace.
class AddressReader {
 public:
  explicit AddressReader(ProcessId process);
  ~AddressReader();

  /// `modules` is any number that changes when the process loads or unloads one.
  CallSite lines_of(std::span<const std::uint64_t> addresses, std::uint64_t modules);

 private:
  struct State;
  ProcessId process_;
  std::unique_ptr<State> state_;
};

}  // namespace clrepro
