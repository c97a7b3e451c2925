// Asks what launches do to memory. The answer comes from a replay on any device, in which each access is
// tested before it is made, and a bad one is left out.
#pragma once

#include <set>

#include "model/memory/accesses.h"
#include "replay/run.h"

namespace clrepro {

struct AccessQuestion {
  /// The calls of the launches to look at, among those that the run's options choose; empty for all.
  std::set<std::uint64_t> launches = {};
  bool ends_at_fault = true;  ///< else the replay goes on, and reports each bad expression's first launch
  bool finds_unwritten = false;
  bool only_nan = false;  ///< looks only at launches that could store a NaN in an image of integers
  bool lists_touched = false;
  /// An access whose inputs are wanted: what decides the address of a bad one, or the value of a write.
  std::optional<MemoryAccess> traced = {};
  bool traces_value = false;
  /// A buffer or an image, and a byte of it, whose last writer is wanted.
  std::optional<std::pair<ObjectId, std::uint64_t>> watched = {};
};

struct AccessReport {
  Run run;
  std::vector<BadAccess> bad;  ///< by launch, and in each the first to happen first
  /// The reads of buffers and images that go into the traced access, the last by each expression.
  std::vector<MemoryAccess> inputs;
  bool has_more_inputs = false;  ///< one of those expressions read several elements
  std::optional<MemoryAccess> writer;
  std::map<std::uint32_t, TouchedBytes> touched;  ///< by argument
  /// Takes the place of `touched` for an API whose arguments may hold several pointers.
  std::vector<TouchedArray> touched_arrays;
  std::size_t kernels = 0;                       ///< that were to be looked at
  std::map<std::string, std::string> unchecked;  ///< for kernels that ran without tests, the reason
  std::map<std::string, std::string>
      guesses;  ///< for those whose code depends on a macro of the driver's, that

  /// Why the replay did not get to its end; empty if it did.
  std::string obstacle() const;
  /// Sentences on all that it does not cover.
  std::vector<std::string> gaps() const;
  std::vector<Finding> findings() const;
};

}  // namespace clrepro
