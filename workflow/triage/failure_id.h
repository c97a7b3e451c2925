// Names a failure so that it has the same name on another machine and after a rebuild. Users keep these ids
// in files, so a change to what goes into one turns their known failures into new ones.
#pragma once

#include <filesystem>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "format/outcome.h"

namespace clrepro {

inline constexpr std::size_t failure_id_size = 12;

struct FailureName {
  std::string signature;  ///< one line without addresses, paths or line numbers
  std::string id;         ///< hexadecimal digits
  /// Ids that stand for this failure in any kernel of the same name. Lists from release 0.2.0 hold only
  /// those.
  std::vector<std::string> wide_ids;
  /// For a crash without a stack, the id of its signal alone, which says too little to make it known.
  std::string vague_id;
};

/// `test` is the one that was running. `trace` is read if the failure may be a kernel's, or has no stack.
/// Throws Error.
FailureName name_failure(const Outcome& outcome, const std::filesystem::path& trace, const std::string& test);

enum class Known { no, by_wide_id, exactly };

/// A wide id counts only until the list also has an exact id of that kernel name and failure.
Known look_up(const FailureName& name, const std::set<std::string>& list);

}  // namespace clrepro
