// The type of the numbers in each memory object, as the kernels that are given it declare them.
#pragma once

#include <string>
#include <unordered_map>

#include "format/reader.h"
#include "model/programs/kernel_sources.h"

namespace clrepro {

class MemoryTypes {
 public:
  struct Type {
    ElementType element;
    unsigned lanes = 1;
  };

  explicit MemoryTypes(const ChunkStore& store) : sources_(store) {}

  /// Data goes into memory before a kernel is given it, so these look ahead. Of several kernels the last one
  /// up to call `now` counts, or else the next.
  void learn(const Trace& trace, std::uint64_t now = 0);
  void learn(Reader reader, std::uint64_t last_call);

  /// An image has that of its format.
  Type of(const State& state, ObjectId memory) const;
  /// The values of the small data that the call has at this position; empty if there are none to show.
  std::string values_text(const State& state, const Call& call, std::size_t position);

  KernelSources& sources() { return sources_; }

 private:
  void see(const State& state, const Call& call, bool replaces);
  const source::Parameter* parameter_set_by(const State& state, const Call& call);

  KernelSources sources_;
  std::unordered_map<ObjectId, Type> types_;
};

}  // namespace clrepro
