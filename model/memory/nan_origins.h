// Follows NaNs and infinities from tensor to tensor. A framework makes both on purpose, in an attention mask
// or under a gradient scaler, so one is a failure only where it reaches the host or the end of the trace. The
// failure is then the launch that made the first.
#pragma once

#include <functional>
#include <map>
#include <memory>

#include "format/outcome.h"
#include "model/memory/tensors.h"

namespace clrepro {

/// The bytes at an address of the recorded process, once all commands have ended.
using ReadAddress = std::function<std::string(std::uint64_t address, std::uint64_t size)>;

class NanOrigins {
 public:
  /// Returns a tensor's bytes. It may return none for a tensor without a NaN or an infinity.
  using ReadTensor = std::function<std::string(const Tensor&)>;

  explicit NanOrigins(ReadTensor read) : read_(std::move(read)) {}

  /// For a launch that has tensors.
  void before_launch(const Call& launch);
  void after_launch(const Call& launch, std::string_view kernel);
  /// For a copy or a fill. Returns the origin of a NaN or an infinity that it brings to the host.
  std::optional<Outcome> see_transfer(const Call& transfer, bool goes_to_host);
  /// The origin of a NaN that one of the last launches wrote, or of an infinity that the very last one made.
  std::optional<Outcome> failure_at_end() const;
  /// A sentence on a NaN that was not taken for a failure; empty if there was none.
  const std::string& remark() const { return remark_; }

 private:
  struct Origin {
    Outcome outcome;
    bool is_meant = false;  ///< an infinity that was a constant of the launch
  };
  using SharedOrigin = std::shared_ptr<const Origin>;
  struct Marked {
    Tensor tensor;
    SharedOrigin origin;
    std::uint64_t launch = 0;  ///< as `launches_` was then
  };
  /// What the tensors of the current launch held before it.
  struct Inputs {
    std::vector<std::pair<Tensor, std::string>> contents;
    bool has_any = false;
    bool has_nan = false;
    bool has_infinity = false;
    SharedOrigin origin;  ///< the earliest among them that is not meant
  };

  const Marked* marked_at(std::uint64_t address, std::uint64_t size) const;
  void unmark(std::uint64_t address, std::uint64_t size);
  void take_input(const Tensor& tensor, std::string_view bytes);

  const ReadTensor read_;
  std::map<std::uint64_t, Marked> marked_;  ///< by address; they do not overlap
  Inputs inputs_;
  SharedOrigin last_nan_;
  std::uint64_t launches_ = 0;
  std::uint64_t launch_of_last_nan_ = 0;
  SharedOrigin made_by_last_launch_;
  std::string remark_;
};

}  // namespace clrepro
