// The objects that are alive after some calls, as the ordinary calls that make them again. Their contents are
// for the user of a checkpoint to add, as writes.
#pragma once

#include <map>
#include <memory>
#include <set>
#include <vector>

#include "model/state/state.h"

namespace clrepro {

/// Holds little more than the live objects need.
class LiveState {
 public:
  struct StoredCall {
    Call call;
    std::shared_ptr<const ChunkStore> store;
  };

  /// Takes in a call that has returned. `store` has its data, other than that of host memory.
  void see(const Call& call, std::shared_ptr<const ChunkStore> store);

  /// Objects with their ids and reference counts, builds, kernel arguments and mappings; no events.
  std::vector<StoredCall> calls() const;

 private:
  struct Needs {
    std::set<ObjectId> objects;
    std::set<std::size_t> calls;
  };
  /// The objects that the application holds, the calls of their history, the objects that those name, and so
  /// on.
  Needs needs() const;

  State state_;
  std::map<std::size_t, StoredCall> calls_;  ///< by position
  std::size_t seen_ = 0;
  std::size_t sweep_at_ = 1024;
};

}  // namespace clrepro
