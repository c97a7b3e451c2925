// Looks for NaNs and infinities in a tensor on the GPU, so that --nan reads back only the tensors that have
// one.
#pragma once

#include "model/memory/numbers.h"
#include "replay/cuda/player/gpu.h"

namespace clrepro::cuda {

/// Its functions throw DriverError.
class FiniteScan {
 public:
  explicit FiniteScan(const Driver& driver) : driver_(driver) {}

  /// Waits for all commands first. Also false for a range that is not made of whole 64-bit words.
  bool shows_all_finite(CUdeviceptr address, std::uint64_t size, ElementType type);
  void release();

 private:
  const Driver& driver_;
  CUmodule module_ = nullptr;  ///< null until the first scan
  CUfunction kernel_ = nullptr;
  CUdeviceptr found_ = 0;
};

}  // namespace clrepro::cuda
