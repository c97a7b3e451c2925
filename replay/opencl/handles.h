// The replay's objects, by the trace's ids.
#pragma once

#include <deque>
#include <unordered_map>

#include "format/api/token.h"
#include "format/opencl/invoke.h"

namespace clrepro {

class Handles {
 public:
  struct Made {
    Word handle = 0;
    ObjectType type{};
    std::int64_t references = 1;
  };

  void bind(ObjectId id, ObjectType type, Word handle) { made_[id] = {handle, type}; }
  Made* find(ObjectId id) {
    const auto found = made_.find(id);
    return found == made_.end() ? nullptr : &found->second;
  }
  /// Null for an object that the replay did not make.
  Word operator[](ObjectId id) {
    const Made* made = find(id);
    return made ? made->handle : 0;
  }

  /// Returns whether that was the last reference. The handle stays known for a long while, since
  /// applications go on using what a query gave back, or what they should not.
  bool release(ObjectId id) {
    constexpr std::size_t remembered = 65536;
    Made* made = find(id);
    if (!made || --made->references != 0) return false;
    if (made->type == ObjectType::event || made->type == ObjectType::memory) released_.push_back(id);
    if (released_.size() > remembered) {
      if (const Made* oldest = find(released_.front()); oldest && oldest->references <= 0)
        made_.erase(released_.front());
      released_.pop_front();
    }
    return true;
  }

  const std::unordered_map<ObjectId, Made>& all() const { return made_; }

 private:
  std::unordered_map<ObjectId, Made> made_;
  std::deque<ObjectId> released_;
};

}  // namespace clrepro
