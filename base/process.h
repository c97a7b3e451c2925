// Starts programs and owns them until they have ended.
#pragma once

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <future>
#include <map>
#include <optional>
#include <string>
#include <thread>
#include <vector>

namespace clrepro {

using Seconds = std::chrono::duration<double>;
using ProcessId = int;

struct Launch {
  std::vector<std::string> argv;                                       ///< the first is looked up in PATH
  std::map<std::string, std::optional<std::string>> environment = {};  ///< changes to ours; nothing unsets
  std::filesystem::path folder = {};                                   ///< empty: ours
  std::map<int, int> descriptors =
      {};  ///< from the child's number to ours; 0, 1 and 2 are inherited otherwise
  std::optional<std::uint64_t> stack_limit = {};
  std::optional<std::uint64_t> memory_limit = {};  ///< of its address space
  /// A process group of its own, which Ctrl-C does not reach and which is killed as one; no core dumps; and
  /// death with this process. False for the user's application.
  bool isolated = true;
};

/// Kills and reaps the child when destroyed.
class Process {
 public:
  /// Throws Error if the program cannot be started.
  explicit Process(const Launch& launch);
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  ~Process();

  ProcessId pid() const { return pid_; }
  /// The status as waitpid gives it, or nothing if the child still runs after `limit`. The child stays a
  /// zombie until this object is destroyed. Not for a child that a Watch in this process follows.
  std::optional<int> wait(std::optional<Seconds> limit = {});
  void kill();
  /// Unlike `kill`, it lets the child clean up.
  void ask_to_end();

 private:
  void end();

  ProcessId pid_ = -1;
  bool isolated_;
  // The kernel ties "death with the parent" to the thread that forked, so that thread lasts as long as we do.
  std::promise<void> destroyed_;
  std::thread parent_;
};

struct Finished {
  int status = 0;  ///< as waitpid gives it
  bool timed_out = false;
  std::string out;
  std::string err;
  bool succeeded() const { return status == 0 && !timed_out; }
};

/// Runs a tool to its end on `input`, and collects what it prints.
Finished run_tool(Launch launch, std::string_view input = {}, std::optional<Seconds> limit = {});

/// The status of a child that has ended, as waitpid gives it. The child stays a zombie.
std::optional<int> peek_status(ProcessId child);

ProcessId own_process_id();
std::filesystem::path own_executable();
unsigned usable_cores();
/// Changes when the machine starts again.
std::string boot_id();

bool is_executable(const std::filesystem::path& path);
/// The first of these programs that PATH has.
std::optional<std::filesystem::path> find_program(std::initializer_list<std::string_view> names);

}  // namespace clrepro
