// The tensors that are alive in the application, for the launches that are given them. It needs the
// recording's lock.
#pragma once

#include <map>

#include "capture/cuda/commands.h"

namespace clrepro::cuda_layer {

class Tensors {
 public:
  /// It takes the place of any that it overlaps.
  void add(Tensor tensor, bool is_in_capture);
  void remove(std::uint64_t address) { alive_.erase(address); }
  /// Null unless one begins there.
  Tensor* at(std::uint64_t address);
  const std::map<std::uint64_t, KnownTensor>& alive() const { return alive_; }

  /// For a copy or a fill.
  void note_use(std::uint64_t pointer);
  /// Those that the launch's arguments point into, as a trace holds them. Of a graph's node, these are the
  /// tensors that it was captured with, except any that the application has freed since.
  std::vector<std::string> note_use(const Launch& launch);

  /// For a launch that goes into a graph.
  void note_capture(const Launch& launch);
  /// For the node that such a launch has become; empty for any other.
  std::vector<KnownTensor> captured_with(const Launch& node) const;
  void forget_captures() { captured_.clear(); }

 private:
  KnownTensor* holding(std::uint64_t pointer);
  template <class Visit>
  void for_each_given(const Launch& launch, const Visit& visit);

  std::map<std::uint64_t, KnownTensor> alive_;
  std::uint64_t last_serial_ = 0;
  using LaunchKey = std::tuple<const Kernel*, Triple, std::vector<std::string>>;
  std::map<LaunchKey, std::vector<KnownTensor>> captured_;
};

}  // namespace clrepro::cuda_layer
