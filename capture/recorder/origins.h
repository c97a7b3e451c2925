// Follows the application's programs, to attach headers to builds and source to cached binaries.
#pragma once

#include <filesystem>
#include <set>

#include "base/process.h"
#include "format/metadata.h"
#include "model/programs/build_steps.h"
#include "model/state/state.h"

namespace clrepro {

/// Drivers' binaries hold no source, and applications load them from their caches on a second run. So when
/// one is fetched, its source is saved under its hash in clrepro/sources in the user's cache.
class BinaryOrigins {
 public:
  explicit BinaryOrigins(ProcessId application) : application_(application) {}

  static bool concerns(const Function& row);
  /// For a call that is being made. Returns the gaps for what could not be attached.
  std::vector<Gap> attach(Call& call, ChunkStore& store, const Device* device);
  void note_binary(ObjectId program, const ChunkId& hash) const;
  bool header_has_asserts() const { return header_has_asserts_; }

 private:
  std::vector<Gap> attach_headers(Call& build, ChunkStore& store, const Device* device);
  std::vector<Gap> attach_origin(Call& creation, ChunkStore& store);
  void remember(Call call, const ChunkStore& store);

  ProcessId application_;
  State state_;  ///< of programs alone, with their texts in the values themselves
  std::size_t calls_ = 0;
  bool header_has_asserts_ = false;
};

}  // namespace clrepro
