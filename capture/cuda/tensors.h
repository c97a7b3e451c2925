// The tensors that are alive in the application, for the launches that are given them. It needs the
// recording's lock.
#pragma once

#include <map>

#include "format/api/tensor.h"

namespace clrepro::cuda_layer {

class Tensors {
 public:
  /// It takes the place of any that it overlaps.
  void add(Tensor tensor);
  void remove(std::uint64_t address) { alive_.erase(address); }
  /// Null unless one begins there.
  Tensor* at(std::uint64_t address);

  /// For a copy or a fill.
  void note_use(std::uint64_t pointer);
  /// For a launch: those that these arguments point into, as a trace holds them.
  std::vector<std::string> note_use(const std::vector<std::string>& arguments);

 private:
  Tensor* holding(std::uint64_t pointer);

  std::map<std::uint64_t, Tensor> alive_;
};

}  // namespace clrepro::cuda_layer
