// The replay's objects, by the trace's ids.
#pragma once

#include <unordered_map>

#include "format/api/invoke.h"
#include "format/api/token.h"

namespace clrepro {

class Handles {
 public:
  void bind(ObjectId id, Word handle) { handles_[id] = handle; }
  void forget(ObjectId id) { handles_.erase(id); }
  bool knows(ObjectId id) const { return handles_.contains(id); }
  /// Null for an object that the replay did not make.
  Word operator[](ObjectId id) const {
    const auto found = handles_.find(id);
    return found == handles_.end() ? 0 : found->second;
  }

 private:
  std::unordered_map<ObjectId, Word> handles_;
};

}  // namespace clrepro
