#include "replay/cuda/player/gpu.h"

#include <fmt/core.h>

#include "format/text.h"
#include "replay/device_name.h"

namespace clrepro::cuda {

const Driver& open_driver() {
  void* const library = ::dlopen(driver_name, RTLD_NOW);
  if (!library)
    throw Obstacle{fmt::format("it needs an NVIDIA driver, and this machine has no {}", driver_name)};
  static const Driver driver(library);
  if (!driver.is_recent()) throw Obstacle{driver_too_old};
  if (const CUresult status = driver.cuInit(0); status != CUDA_SUCCESS)
    throw Obstacle{fmt::format("cuInit returns {}; check the GPU with nvidia-smi, and CUDA_VISIBLE_DEVICES",
                               status_name(ApiName::cuda, status))};
  return driver;
}

std::vector<ListedDevice> list_gpus(const Driver& driver) {
  constexpr std::uint64_t gpu_type = 4;
  int count = 0;
  driver.cuDeviceGetCount(&count);
  std::vector<ListedDevice> gpus;
  for (int ordinal = 0; ordinal < count; ++ordinal) {
    CUdevice device = 0;
    driver.cuDeviceGet(&device, ordinal);
    gpus.push_back({fmt::format("cuda:{}", ordinal), device_from(driver.describe(device), gpu_type)});
  }
  return gpus;
}

Gpu choose_gpu(const Driver& driver, const std::string& name, const Device* recorded) {
  const std::vector<ListedDevice> gpus = list_gpus(driver);
  if (gpus.empty()) throw Obstacle{"the NVIDIA driver finds no GPU"};
  auto chosen = std::ranges::find_if(gpus, [&](const ListedDevice& gpu) {
    return name.empty() ? recorded && gpu.device.name == recorded->name
                        : gpu.index == name || name == "cuda" || names_part_of(name, gpu.device.name);
  });
  if (chosen == gpus.end() && !name.empty())
    throw Error(fmt::format("there is no CUDA device {}; `clrepro devices` lists them", printable(name)));
  if (chosen == gpus.end()) chosen = gpus.begin();
  Gpu gpu{.listed = *chosen};
  driver.cuDeviceGet(&gpu.device, static_cast<int>(chosen - gpus.begin()));
  return gpu;
}

}  // namespace clrepro::cuda
