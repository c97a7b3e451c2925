// Cuts all addresses into zones around a launch's arrays, and says which of the accesses that the patches
// have seen in them are bad.
#pragma once

#include "model/cuda/given_arrays.h"
#include "model/cuda/pages.h"
#include "model/memory/nan_origins.h"
#include "replay/cuda/patches/tables.h"

namespace clrepro::cuda {

/// What the earlier launches have shown.
struct MemoryHistory {
  std::set<ObjectId> pools;  ///< the allocations that have held tensors
  /// The kernels that were given memory with pointers in it, and so may rightly go anywhere.
  std::set<ObjectId> followers_of_pointers;
  ByteRanges written_unlisted;  ///< by launches that had no argument pointing there
};

/// A bad access, before its instruction has been given its line.
struct SeenBadAccess {
  BadAccess access;
  std::uint64_t instruction = 0;
};

class LaunchZones {
 public:
  struct Rules {
    bool is_library = false;  ///< its reads outside its tensors may be harmless
    bool finds_freed = false;
    bool finds_unwritten = false;
  };

  /// All that it is given must outlive it.
  LaunchZones(const State& state, const Call& launch, const std::vector<PageRun>& reserved,
              MemoryHistory& history, Rules rules);

  /// For the patches to fill in.
  std::vector<patches::Zone>& table() { return table_; }
  /// After the launch. Those that may be unwritten reads have no proof yet.
  std::vector<SeenBadAccess> bad_accesses(const ReadAddress& read);

 private:
  enum class Sort : std::uint8_t {
    foreign,  ///< the driver's own, or managed memory
    between,  ///< the trace's other memory, or none
    padding,  ///< behind an array, where no other can begin
    freed,
    given,
  };
  struct Zone {
    Sort sort = Sort::foreign;
    std::uint32_t argument = 0;  ///< that points into a freed zone
  };

  void paint(ByteRange range, Zone zone);
  void paint_loose_pointers();
  const patches::Zone& zone_at(std::uint64_t address) const;
  /// Whether the kernel has no way to come by a pointer but its arguments.
  bool has_only_its_arguments(const ReadAddress& read);
  std::optional<BadAccess> judge_stray(const patches::ZoneUse& use, Sort sort, bool writes,
                                       const ReadAddress& read);
  std::optional<SeenBadAccess> unwritten_read_of(const GivenArray& array) const;

  const State& state_;
  const Call& launch_;
  const std::vector<PageRun>& reserved_;
  MemoryHistory& history_;
  const Rules rules_;
  std::vector<GivenArray> arrays_;
  std::map<std::uint64_t, Zone> zones_ = {{0, {}}};  ///< by their beginnings
  std::vector<patches::Zone> table_;
  bool has_loose_pointer_ = false;  ///< into the trace's memory, but into none of the arrays
};

}  // namespace clrepro::cuda
