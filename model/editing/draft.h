// A trace with edits pencilled in. Passes edit freely; `finish` repairs whatever depended on the edits.
#pragma once

#include <map>
#include <vector>

#include "format/trace.h"

namespace clrepro {

/// Positions are always those of the base trace, which must outlive the draft.
class Draft {
 public:
  explicit Draft(const Trace& base) : base_(base), dropped_(base.steps.size()) {}

  void drop(std::size_t position) { dropped_[position] = true; }
  void keep_only(const std::vector<bool>& kept);
  /// Edits of one step add up.
  Step& edit_step(std::size_t position);
  Call& edit(std::size_t position) { return std::get<Call>(edit_step(position)); }
  void insert(std::size_t before, Step step) { inserted_.emplace(before, std::move(step)); }
  /// Says that kernels have lost parameters, so a launch may lose arguments and stay.
  void shorten_kernels() { shorter_kernels_ = true; }
  ChunkStore& store() const { return *base_.store; }

  /// Also drops each step that names or points to a dropped object, a launch that lost an argument, the
  /// release of a dropped retain, a user event that is no longer set, a map that is no longer undone, and a
  /// callback that is no longer registered. Wait lists are pruned, and the call numbers in the outcome follow
  /// their calls.
  Trace finish();

 private:
  class Repair;

  const Trace& base_;
  std::vector<bool> dropped_;
  std::map<std::size_t, Step> edited_;
  std::multimap<std::size_t, Step> inserted_;
  bool shorter_kernels_ = false;
};

/// Makes the call register no callback.
void drop_callback(Call& call);

/// The position of the call with this number.
std::optional<std::size_t> position_of_call(const Trace& trace, std::optional<std::uint64_t> number);

/// That call; null if there is none.
inline const Call* call_numbered(const Trace& trace, std::optional<std::uint64_t> number) {
  const auto position = position_of_call(trace, number);
  return position ? std::get_if<Call>(trace.steps[*position].get()) : nullptr;
}

/// Equal for traces with the same steps.
std::string fingerprint(const Trace& trace);
std::string fingerprint(std::string_view bytes);

}  // namespace clrepro
