// Which bytes of new buffers have been written, as far as checked launches and transfers show. A buffer about
// which that is not known counts as written.
#pragma once

#include "model/state/state.h"

namespace clrepro {

class WrittenBytes {
 public:
  /// Any call but a checked launch, once the state has it.
  void see(const State& state, const Call& call);
  /// One byte for each of the buffer's, which is zero until that is written; null if all count as written.
  const std::string* map_of(ObjectId root);
  /// As a checked launch has left it.
  void update(ObjectId root, std::string_view map);

 private:
  struct Buffer {
    std::uint64_t size = 0;
    std::string map = {};  ///< empty until it is needed
    unsigned launches = 0;
  };
  std::unordered_map<ObjectId, Buffer> buffers_;
};

}  // namespace clrepro
