// Finds Oclgrind, and reads its reports on kernels.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "format/trace.h"
#include "model/finding.h"

namespace clrepro {

/// Its driver library, which names it as a device.
std::optional<std::filesystem::path> find_oclgrind();

struct KernelFault {
  FindingKind kind = FindingKind::other;
  std::string text;  ///< Oclgrind's first line
  std::string kernel;
  unsigned line = 0;
  std::string file;         ///< a header's name without its folder; empty for the program itself
  bool is_write = false;    ///< of an invalid access
  bool is_address = false;  ///< of an uninitialised value: memory was accessed through it
  unsigned other_line = 0;  ///< of a race's other side
  std::string quoted;       ///< what Oclgrind takes for the text of the line
  std::optional<std::int64_t> offset = {};  ///< of an invalid access, from the start of its buffer
  bool is_near_null = false;
  std::string instructions = {};  ///< of LLVM, a line for each side
  bool is_local = false;          ///< in local memory
  bool both_write = false;        ///< of a race
  unsigned column = 0;
  unsigned other_column = 0;
};

/// The reports in a log of Oclgrind's.
std::vector<KernelFault> read_faults(const std::string& log);

/// The most bytes of buffers and images that are alive at once.
std::uint64_t peak_memory(const Trace& trace);
/// The search for races takes Oclgrind 50 bytes for each of those, so beyond this much it is the last resort.
inline constexpr std::uint64_t much_memory = std::uint64_t{16} << 20;

/// Oclgrind has macros of its own. If a launched kernel's code depends on one, it may not be the code that
/// the device ran, and this is a sentence that says so; else it is empty.
std::string doubt_about_macros(const Trace& trace);

/// One for each place, a cause before what may follow from it, with the source quoted. None takes a side yet.
std::vector<Finding> findings_of(std::vector<KernelFault> faults, const Trace& trace);

}  // namespace clrepro
