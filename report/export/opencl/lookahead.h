// What the export must know about later steps when it writes an earlier one.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <unordered_map>
#include <unordered_set>

#include "format/trace.h"
#include "model/editing/finite_read.h"
#include "model/editing/repetition.h"
#include "model/memory/contents.h"
#include "model/state/state.h"

namespace clrepro::c {

/// Positions count the trace's steps.
struct Lookahead {
  explicit Lookahead(const Trace& trace);
  /// The trace has one round of each.
  void add_loops(const Trace& trace, std::vector<Loop> found);

  struct Block {
    std::uint64_t size = 0;
    std::size_t mentions = 0;
    bool backs_object = false;  ///< through CL_MEM_USE_HOST_PTR
  };
  struct CallbackUse {
    const Call* registration = nullptr;
    Notify notify = Notify::none;
    std::size_t registered = 0;
    std::optional<std::size_t> begin;
    bool acts = false;  ///< it has steps
    /// The last step since its registration that uses one of its objects, and so must come first.
    std::optional<std::size_t> follows;
  };

  std::unordered_map<ObjectId, Block> blocks;
  std::map<ObjectId, CallbackUse> callbacks;
  std::vector<Loop> loops;
  State last_state;
  std::unordered_set<ObjectId> read_unwritten;  ///< buffers that may be read before they are written
  std::set<ObjectId> guarded;                   ///< buffers that get guard zones
  std::unordered_map<const Readback*, ResultType> checked;  ///< results that the program compares
  std::optional<FiniteRead> finite;                         ///< the number that the program checks
  std::uint64_t block_bytes = 0;
  std::uint64_t longest_answer = 1;
  bool overlaps = false;  ///< calls of two threads, outside callbacks
  bool fails_an_event = false;
  std::size_t repeat_from = 0;  ///< the steps from here on can be run again and again
};

}  // namespace clrepro::c
