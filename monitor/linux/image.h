// Looks into a process whose thread is stopped under ptrace: its stack, its symbols and glibc's last words.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "format/outcome.h"

struct Dwfl;

namespace clrepro {

struct Registers {
  std::uint64_t pc = 0;
  std::uint64_t sp = 0;
  std::uint64_t thread_pointer = 0;
  std::uint64_t system_call = 0;  ///< meaningful while the thread is in one
};

/// Only the tracing thread may call this, or take a stack.
Registers read_registers(pid_t thread);

/// The modules of a process at one moment. Files are opened only when a stack passes through them, and no
/// separate debug files are read.
class Image {
 public:
  /// `thread` is any living thread of the process.
  explicit Image(pid_t thread);

  Stack stack(pid_t thread);
  /// `returns_there` is false only for the address at which a thread was stopped.
  Frame frame_at(std::uint64_t pc, bool returns_there) const;
  /// Gives the innermost frames their landmarks.
  void add_landmarks(Stack& stack) const;
  /// The modules of `stack` that export the entry point by which a loader finds a driver.
  std::vector<std::string> drivers_in(const Stack& stack) const;
  /// The address of a symbol, or zero. Neither this nor `modules` needs ptrace.
  std::uint64_t find_symbol(std::string_view module, std::string_view name) const;
  /// The names of the files that are mapped as code.
  std::vector<std::string> modules() const;
  /// Whether the process is a Windows program under Wine.
  bool is_wine() const;
  /// Whether the file of the module holds the text.
  bool holds_text(std::string_view module, std::string_view text) const;
  /// The words just above the stack pointer that point into code, and so tell one chain of calls from
  /// another.
  std::vector<std::uint64_t> return_addresses(pid_t thread, std::uint64_t sp) const;
  std::string abort_message() const;
  /// Whether a fault at `address` came from running off the thread's stack.
  bool overflowed(const Registers& registers, std::uint64_t address, bool main_thread) const;

 private:
  struct Mapping {
    std::uint64_t begin = 0;
    std::uint64_t end = 0;
    std::uint64_t offset = 0;
    std::string access;
    std::string path;
  };

  void report_modules();

  pid_t thread_;
  std::vector<Mapping> mappings_;
  bool is_player_ = false;  ///< and so has no line of the application
  std::unique_ptr<Dwfl, void (*)(Dwfl*)> dwfl_;
};

}  // namespace clrepro
