// Tells whether one launch made a NaN or an infinity that its inputs do not account for.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "format/outcome.h"
#include "model/memory/contents.h"
#include "model/state/kernel_arguments.h"

namespace clrepro {

/// All the bytes of a buffer, an image or an allocation; nothing if they cannot be had.
using ReadMemory = std::function<std::optional<std::string>(ObjectId)>;

/// A NaN among the inputs accounts for any output, and an infinity for other infinities. So does an input
/// that nothing has written.
class FiniteCheck {
 public:
  /// With the state, the contents and the memory before the launch.
  FiniteCheck(const State& state, const Call& launch, Contents& contents, const ReadMemory& read);

  /// With the memory after it.
  std::optional<Outcome> failure(const ReadMemory& read);
  /// Sentences on what could not be judged.
  const std::vector<std::string>& unchecked() const { return unchecked_; }

 private:
  struct Output {
    KernelArgument argument;
    std::string before;
  };

  void take(const KernelArgument& argument, const ReadMemory& read);
  void count_input(std::string_view bytes, ElementType type);
  std::optional<std::uint64_t> first_made(const Output& output, std::string_view after);
  Outcome failure_at(const Output& output, std::string_view after, std::uint64_t element) const;
  void leave_unchecked(std::string_view reason);

  Outcome outcome_;
  std::vector<Output> outputs_;
  std::vector<KernelArgument> unwritten_;
  std::string hidden_input_;  ///< an argument whose numbers have no known type
  bool nan_given_ = false;
  bool infinity_given_ = false;
  std::vector<std::string> unchecked_;
};

}  // namespace clrepro
