// Starts programs and owns them until they have ended.
#pragma once

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <memory>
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
  // Windows has neither limit.
  std::optional<std::uint64_t> stack_limit = {};
  std::optional<std::uint64_t> memory_limit = {};  ///< of its address space
  /// A process group of its own, which Ctrl-C does not reach and which is killed as one; no core dumps; and
  /// death with this process. False for the user's application.
  bool isolated = true;
  /// On Windows, gets the handles of the process and of its first thread before that runs. It may throw.
  std::function<void(void* process, void* thread)> before_start = {};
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
  /// The system's status, which is zero for success, or nothing if the child still runs after `limit`. The
  /// child stays a zombie until this object is destroyed. Not for a child that a Watch in this process
  /// follows.
  std::optional<int> wait(std::optional<Seconds> limit = {});
  void kill();
  /// Unlike `kill`, it lets the child clean up.
  void ask_to_end();

 private:
  struct State;

  ProcessId pid_ = -1;
  std::unique_ptr<State> state_;
};

struct Finished {
  int status = 0;  ///< as Process::wait gives it
  bool timed_out = false;
  std::string out;
  std::string err;
  bool succeeded() const { return status == 0 && !timed_out; }
};

/// Runs a tool to its end on `input`, and collects what it prints.
Finished run_tool(Launch launch, std::string_view input = {}, std::optional<Seconds> limit = {});

/// A status as this system's shell gives it: on Linux, 128 + signal for a death.
int exit_code_of(int status);
/// For a process that need not be a child.
void kill_process(ProcessId process);
/// A path that leads there now.
std::filesystem::path working_folder_of(ProcessId process);

/// For a program that only clrepro runs: it opens no dialog when it fails.
void run_unattended();

ProcessId own_process_id();
std::map<std::string, std::string> own_environment();
std::string host_name();
std::filesystem::path own_executable();
unsigned usable_cores();

/// Changes when the machine starts again.
std::string boot_id();

bool is_executable(const std::filesystem::path& path);
/// The first of these programs that PATH has.
std::optional<std::filesystem::path> find_program(std::initializer_list<std::string_view> names);

}  // namespace clrepro
