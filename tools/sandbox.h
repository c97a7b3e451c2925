// Keeps a stranger's trace from the user's files and the network. The choice holds for the whole process, so
// that no replay and no tool can be started past it.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "base/process.h"

namespace clrepro {

/// What the user has asked for.
struct SandboxChoice {
  bool always = false;
  bool never = false;
  bool agrees = false;  ///< to run a stranger's kernels as native code where there is no sandbox
};

/// With the value "no" it does what --no-sandbox does.
inline constexpr const char* sandbox_variable = "CLREPRO_SANDBOX";

/// Before any trace is admitted. Throws Error if a sandbox is asked for and cannot be had.
void choose_sandbox(SandboxChoice choice);
/// Notes that the command works on this trace. Unless it is the user's own, all that the command starts from
/// now on is confined. `admit_stranger` does that without a file.
void admit_trace(const std::filesystem::path& trace);
void admit_stranger();
bool has_admitted_stranger();
/// Marks a trace or a ticket as the user's own, unless a stranger's trace may have gone into it.
void vouch_for(const std::filesystem::path& output);

/// Whether `confined` confines.
bool is_sandboxed();
/// Whether code should be confined and cannot be, and the user has not agreed to that. `can_confine` is false
/// for a run that no sandbox can hold.
bool needs_consent(bool can_confine = true);
/// Asks on the terminal, once, whether a stranger's kernels may run as native code. Returns why they may not,
/// or else nothing.
std::string ask_for_consent();

/// The flags that give a `clrepro worker` the same choice, each behind a space.
std::string sandbox_flags_for_worker();

/// What a confined program needs besides the system's folders and the installations of the programs that its
/// command line names.
struct Needs {
  std::vector<std::filesystem::path> readable = {};
  std::vector<std::filesystem::path> writable = {};   ///< the first becomes its home folder
  std::vector<std::filesystem::path> libraries = {};  ///< each with its installation
  bool drivers = false;                               ///< the GPUs, the drivers and their variables
};

/// `launch` in a sandbox, or as it is if none is in use.
Launch confined(Launch launch, const Needs& needs);

// What each system provides.

/// Empty if there is a sandbox. It is tried once.
const std::string& why_no_sandbox();
Launch in_sandbox(Launch launch, const Needs& needs);

}  // namespace clrepro
