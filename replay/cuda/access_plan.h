// What the runner and the player send each other about the accesses of kernels.
#pragma once

#include <map>
#include <set>

#include "model/memory/accesses.h"

namespace clrepro::cuda {

/// For RunOptions::access_plan.
struct AccessPlan {
  std::string library;                         ///< the path of the Sanitizer API
  std::map<std::string, std::string> patches;  ///< cubins, by architecture, as "sm_90"
  std::set<std::uint64_t> launches = {};       ///< empty for all that the run's options choose
  bool finds_unwritten = false;
  /// In place of all other checks. With patches for both sorts of memory, an access through a generic address
  /// kills its kernel.
  bool finds_races = false;
  // Listing the touched bytes, or stopping a wild access, also replaces all other checks.
  bool lists_touched = false;
  ByteRange stopped_addresses = {};  ///< where the kernel below may not go
  std::string stopped_kernel = {};
};
std::string packed(const AccessPlan& plan);
AccessPlan plan_in(std::string_view bytes);

/// A wild access that the patches stopped before it could kill its kernel.
struct StoppedAccess {
  std::uint64_t launch = 0;
  std::uint64_t address = 0;
  std::uint64_t bytes = 0;        ///< zero if none was stopped
  std::uint64_t instruction = 0;  ///< its offset from the kernel's first instruction
  bool writes = false;
};

/// For Run::access_logs. There is one for each kernel, and for each launch that has something to tell.
struct AccessLog {
  std::string kernel;
  std::string why_unchecked = {};
  std::vector<BadAccess> bad = {};
  std::vector<std::uint64_t> sharing_launches = {};  ///< that are worth a run with `finds_races`
  std::vector<TouchedArray> touched = {};
  StoppedAccess stopped = {};
};
std::string packed(const AccessLog& log);
AccessLog log_in(std::string_view bytes);

}  // namespace clrepro::cuda
