// The folder that `triage` writes to. What is directly in it is always of the latest run.
#pragma once

#include <optional>
#include <vector>

#include "base/output_lock.h"

namespace clrepro {

class TicketFolder {
 public:
  /// Makes the folder, and holds it against another triage. Throws Error.
  explicit TicketFolder(const std::filesystem::path& folder);
  TicketFolder(const TicketFolder&) = delete;
  TicketFolder& operator=(const TicketFolder&) = delete;
  /// Removes the folder again if it was made for nothing.
  ~TicketFolder();

  /// Where a suite's recordings go.
  std::filesystem::path traces() const { return folder_ / "traces"; }

  /// Moves the tickets of an earlier run to a new folder below earlier/, and says so. Those among `inputs`
  /// stay. Without inputs a suite is about to be recorded, and the earlier traces move too.
  void set_earlier_run_aside(const std::vector<std::filesystem::path>& inputs) const;

 private:
  std::filesystem::path folder_;
  bool is_new_;
  std::optional<OutputLock> lock_;
};

/// The traces in the files and folders that `names` gives, each once. What earlier runs have left in
/// `ticket_folder` would count their failures again, and is taken only if it is named itself.
std::vector<std::filesystem::path> traces_to_triage(const std::vector<std::string>& names,
                                                    const std::filesystem::path& ticket_folder);

}  // namespace clrepro
