// The driver, and the GPU that a replay runs on.
#pragma once

#include "format/cuda/driver.h"
#include "replay/player_support.h"

namespace clrepro::cuda {

/// Throws Obstacle if there is no driver, or it is too old, or finds no GPU.
const Driver& open_driver();

std::vector<ListedDevice> list_gpus(const Driver& driver);

struct Gpu {
  CUdevice device = 0;
  ListedDevice listed;
};
/// `name` is "cuda:1" or a part of a GPU's name. Without one, the recorded model or else the first GPU.
/// Throws Error.
Gpu choose_gpu(const Driver& driver, const std::string& name, const Device* recorded);

/// Thrown with the status of a call that the player makes for its own ends.
struct DriverError {
  CUresult status;
};
inline void require(CUresult status) {
  if (status != CUDA_SUCCESS) throw DriverError{status};
}

}  // namespace clrepro::cuda
