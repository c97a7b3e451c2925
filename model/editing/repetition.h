// Runs of steps that repeat, as a loop in the application leaves them.
#pragma once

#include <functional>
#include <unordered_set>
#include <vector>

#include "format/trace.h"

namespace clrepro {

struct Repetition {
  std::size_t first = 0;   ///< position
  std::size_t period = 0;  ///< steps in a round
  std::size_t rounds = 0;

  std::size_t at(std::size_t round, std::size_t step = 0) const { return first + round * period + step; }
  std::size_t end() const { return at(rounds); }
  bool operator==(const Repetition&) const = default;
};

/// Those whose rounds call the same functions, with whatever objects and values. They are in order, do not
/// overlap, and have 32 steps or more.
std::vector<Repetition> find_repetitions(const Trace& trace);

/// A repetition whose rounds differ only in the names of what each makes for itself.
struct Loop : Repetition {
  std::unordered_set<ObjectId> locals;  ///< the objects and blocks that the first round alone mentions
};

/// None holds a step at a position in `apart`.
std::vector<Loop> find_loops(const Trace& trace, const std::vector<std::size_t>& apart);

/// The trace with only the first round of each loop. It moves the loops to their positions in that trace.
Trace with_one_round(const Trace& trace, std::vector<Loop>& loops);

/// Gives each object or block in the call the id that `rename` returns for it.
void rename_ids(Call& call, const std::function<ObjectId(ObjectId)>& rename);

}  // namespace clrepro
