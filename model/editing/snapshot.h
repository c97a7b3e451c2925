// Replaces the commands before a point in a trace by the data that they left: the initial contents of
// buffers and images, and one write to each allocation.
#pragma once

#include <functional>
#include <optional>

#include "format/api/extent.h"
#include "model/editing/draft.h"
#include "model/memory/addresses.h"
#include "model/memory/finite_check.h"

namespace clrepro {

/// Replays a trace, and returns at least its last `calls` calls with their answers and all that they read, as
/// RunFiles::observed writes them. Nothing if the replay fails.
using Observe = std::function<std::optional<Trace>(Trace trace, std::uint64_t calls)>;

/// The steps from position `cut` on, with the objects that they need. The trace must outlive it.
class Snapshot {
 public:
  Snapshot(const Trace& trace, std::size_t cut);

  /// Whether commands before the cut may have written memory that is used behind it.
  bool replaces_commands() const;
  /// Runs the trace up to the cut and reads the memory there. False if that failed.
  bool take(const Observe& observe);
  /// The same from a replay that was asked for `memory` at the cut.
  bool take_from(const ReadMemory& read);
  /// With their sizes.
  std::map<ObjectId, std::uint64_t> memory() const;
  /// To a draft of the trace.
  void apply(Draft& draft) const;

 private:
  struct Saved {
    ObjectId object{};
    std::size_t made_at = 0;
    ObjectId queue{};  ///< to read and write it through
    std::size_t queue_made_at = 0;
    ObjectId block{};
    Extent extent;
    Value contents;
  };

  Trace probe() const;
  bool restores_allocation(std::size_t position) const;
  void keep_what_is_pointed_to();

  const Trace& trace_;
  std::size_t cut_;
  std::vector<bool> kept_;
  Addresses addresses_;
  std::vector<ObjectId> queues_;
  std::vector<Saved> memory_;
};

}  // namespace clrepro
