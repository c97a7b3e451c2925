// What a pass is. It looks at a trace and proposes edits; the search decides which to try, and together with
// which.
#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "model/editing/snapshot.h"
#include "model/memory/accesses.h"

namespace clrepro {

struct PassInput {
  const Trace& trace;  ///< outlives the proposal; its outcome is that of a run of it
  unsigned level = 0;  ///< see Proposal::deeper
  Observe observe;     ///< for traces of the pass's own
  std::optional<std::filesystem::path> clang;
  std::filesystem::path user_source = {};  ///< MinimizeOptions::source
  std::span<const std::uint64_t> guilty_work_item = {};
  std::optional<MemoryAccess> bad_value = {};  ///< as in MinimizeOptions
};

enum class Grouping {
  halves,  ///< all edits at once, then ever smaller runs of them, from the back
  singly,  ///< one at a time, from the front
  first,   ///< the same, but they exclude each other
};

struct Proposal {
  Grouping grouping = Grouping::halves;
  std::size_t count = 0;
  /// Makes the edits with these numbers, which are in order. It runs on several threads at once.
  std::function<void(Draft&, std::span<const std::size_t>)> apply = {};
  /// If not empty, says what each edit does, so that one which failed is not tried again at once.
  std::vector<std::string> keys = {};
  bool deeper = false;                 ///< the pass has more to propose at the next level
  std::size_t most_groups = SIZE_MAX;  ///< halving ends before the edits fall into more groups than this
};

/// A proposal in the making, for edits that can be made one after the other.
class Edits {
 public:
  void add(std::function<void(Draft&)> edit, std::string key = {});
  Proposal propose(Grouping grouping, bool deeper = false);

 private:
  std::vector<std::function<void(Draft&)>> edits_;
  std::vector<std::string> keys_;
};

enum class Stage {
  opening,    ///< once, before the standard of cleanliness is set
  main,       ///< round after round
  polish,     ///< when a round of `main` has brought nothing
  anonymize,  ///< last, and only on request
};

struct Pass {
  enum Property : unsigned {
    plain = 0,
    faithful = 1,  ///< the failing work computes what it did before, so it cannot gain undefined behaviour
    repeats = 2,   ///< each level runs again for as long as it gets on
    compiles = 4,  ///< its candidates have new source
    renames = 8,   ///< they may have other names than the signature
    cuts_memory = 16,      ///< they may overrun memory in any work-item
    freezes_results = 32,  ///< what the driver computed becomes their input, right or wrong
    sees_rounds = 64,      ///< it gets all rounds of a loop, where other passes get one (folding.h)
    only_zeroes = 128,     ///< they differ only in data that has become zero
    rewords = 256,         ///< they have the same code in other words
  };

  std::string_view name;
  Stage stage = Stage::main;
  unsigned properties = plain;
  Proposal (*propose)(const PassInput&) = nullptr;

  bool is(Property property) const { return (properties & property) != 0; }
};

/// In the order of the API's passes.def.
std::span<const Pass> all_passes(ApiName api);

}  // namespace clrepro
