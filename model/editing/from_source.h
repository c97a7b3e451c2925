// Makes from its source a program that the application loaded as a binary, by the steps that once made the
// binary.
#pragma once

#include <optional>
#include <unordered_map>
#include <vector>

#include "model/editing/draft.h"
#include "model/programs/build_steps.h"

namespace clrepro {

class FromSource {
 public:
  /// Objects and libraries on the way get ids from `unused_id` on.
  FromSource(ChunkStore& store, std::uint64_t unused_id) : store_(store), next_id_(unused_id) {}

  /// The calls to make in place of this one, which may be none; nothing if it stays as it is. The last of
  /// them stands for it, and has its number, thread and status.
  std::optional<std::vector<Call>> rewrite(const Call& call);
  /// Does that to the call at this position of the draft.
  void rewrite(const Call& call, std::size_t position, Draft& draft);

 private:
  struct Replaced {
    BuildStep last;
    bool built = false;
  };

  std::vector<Call> make_program(const Call& binary, const Origin& origin);
  Call with_options(Call build, const BuildStep& step);
  Call compile(const Call& like, ObjectId program, const BuildStep& step);

  ChunkStore& store_;
  std::uint64_t next_id_;
  std::unordered_map<ObjectId, Replaced> replaced_;
};

/// The trace with each binary whose source it holds built from that.
Trace built_from_source(const Trace& trace);

}  // namespace clrepro
