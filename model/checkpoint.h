// The objects that are alive after some calls, as the ordinary calls that make them again. Their contents
// are for the user of a checkpoint to add, as writes.
#pragma once

#include <map>
#include <memory>
#include <unordered_map>
#include <vector>

#include "format/call.h"
#include "format/chunk_store.h"

namespace clrepro {

/// Holds no more than the live objects need.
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
  struct Node;
  struct Kept;
  std::shared_ptr<Node> find(ObjectId id) const;
  std::shared_ptr<Kept> keep(const Call& call, std::shared_ptr<const ChunkStore> store, ObjectId changed);
  void count(ObjectId id, int change);

  std::unordered_map<ObjectId, std::shared_ptr<Node>> owned_;   ///< by the application
  std::unordered_map<ObjectId, std::weak_ptr<Node>> released_;  ///< which others may keep alive
  std::size_t sweep_at_ = 1024;
  std::uint64_t kept_ = 0;
};

}  // namespace clrepro
