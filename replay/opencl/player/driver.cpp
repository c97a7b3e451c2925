#include "replay/opencl/player/driver.h"

#include <fmt/core.h>

#include <filesystem>
#include <set>

#include "base/files.h"
#include "base/libraries.h"
#include "base/process.h"
#include "base/system.h"
#include "format/opencl/query.h"
#include "replay/device_name.h"

namespace clrepro {
namespace {

int likeness(const Device& device, const Device* recorded) {
  if (!recorded) return 0;
  return (same_driver(device, *recorded) ? 16 : 0) +
         (device.platform_name == recorded->platform_name ? 8 : 0) + (device.name == recorded->name ? 4 : 0) +
         (device.type == recorded->type ? 2 : 0) + (device.vendor == recorded->vendor ? 1 : 0);
}

bool answers_to(const LocalDevice& local, const std::string& name) {
  const Device& device = local.description;
  if (is_device_index(name)) return local.index == name;
  return name.empty() || names_part_of(name, device.platform_name) || names_part_of(name, device.name) ||
         names_part_of(name, std::filesystem::path(device.library).filename().string());
}

/// As in 120.
int version_of(const Device& device) {
  const std::string& text = device.version;  // "OpenCL 1.2 ..."
  const std::string& offered = device.platform_version.size() >= 10 ? device.platform_version : text;
  return offered.size() >= 10 ? (offered[7] - '0') * 100 + (offered[9] - '0') * 10 : 100;
}

/// The system's, or else that of the conda environment which is active or which holds clrepro.
void* open_loader(std::string& error) {
  if (void* loader = load_library(on_windows ? "OpenCL.dll" : "libOpenCL.so.1", error)) return loader;
  std::vector<std::filesystem::path> folders = {own_executable().parent_path().parent_path()};
  if (const char* prefix = std::getenv("CONDA_PREFIX"))
    folders.insert(folders.begin(), std::filesystem::path(prefix) / "lib");
  for (const std::filesystem::path& folder : folders)
    if (std::string ignored;
        void* loader = load_library((folder / "libOpenCL.so.1").string().c_str(), ignored))
      return loader;
  return nullptr;
}

}  // namespace

Driver::Driver() {
  // A machine for CUDA alone may have no loader, and then has no OpenCL device.
  void* const loader = open_loader(loader_error_);
  if (!loader) return;
  loader_error_.clear();
  for (const Function& row : functions(ApiName::opencl))
    if (row.slot >= 0)
      reinterpret_cast<void**>(&cl)[row.slot] = find_symbol(loader, std::string(row.name).c_str());

  cl_uint count = 0;
  if (cl.clGetPlatformIDs(0, nullptr, &count) != CL_SUCCESS) return;
  std::vector<cl_platform_id> platforms(count);
  cl.clGetPlatformIDs(count, platforms.data(), nullptr);
  for (std::size_t p = 0; p < platforms.size(); ++p)
    for (std::size_t d = 0; cl_device_id device : devices_of(cl, platforms[p]))
      devices.push_back({fmt::format("{}:{}", p, d++), platforms[p], device,
                         device_from(device_texts(cl, platforms[p], device),
                                     ask<cl_device_type>(cl.clGetDeviceInfo, device, CL_DEVICE_TYPE))});
}

const LocalDevice& Driver::choose(const std::string& name, const Device* recorded) const {
  constexpr int exit_cannot_run = 125;
  const LocalDevice* best = nullptr;
  for (const LocalDevice& local : devices)
    if (answers_to(local, name) &&
        (!best || likeness(local.description, recorded) > likeness(best->description, recorded)))
      best = &local;
  if (best) return *best;
  if (!loader_error_.empty())
    throw Error(fmt::format("cannot load the OpenCL loader ({}); install {}", loader_error_,
                            on_windows ? "the GPU's driver" : "the package ocl-icd"),
                exit_cannot_run);
  if (const char* const chosen = devices.empty() ? std::getenv(chosen_driver_variable) : nullptr) {
    std::string error;
    throw Error(load_library(chosen, error)
                    ? fmt::format("the driver {} loads, but offers no OpenCL device", chosen)
                    : fmt::format("cannot load the driver: {}", error),
                exit_cannot_run);
  }
  if (devices.empty())
    throw Error(fmt::format("there is no OpenCL device{}; {}",
                            sizeof(void*) == 4 ? " for 32-bit programs" : "", how_to_get_a_device),
                exit_cannot_run);
  throw Error(fmt::format("no device is called \"{}\"; `clrepro devices` lists them{}", name,
                          std::getenv("OCL_ICD_VENDORS") ? ", and OCL_ICD_VENDORS may hide some" : ""));
}

std::map<ObjectId, const LocalDevice*> Driver::bind(const Metadata& recorded, const LocalDevice& chosen,
                                                    bool keep_others) const {
  std::map<ObjectId, const LocalDevice*> bound;
  std::set<const LocalDevice*> taken = {&chosen};
  for (const Device& device : recorded.devices) {
    const LocalDevice*& stand_in = bound[device.device] = &chosen;
    for (const LocalDevice& local : devices)
      if (keep_others && &device != recorded.device() && stand_in == &chosen &&
          same_driver(device, local.description) && taken.insert(&local).second)
        stand_in = &local;
  }
  return bound;
}

void* Driver::function(const Function& row, const LocalDevice& device) const {
  if (row.slot < 0) {
    const bool offered = device.description.extensions.find(row.extension) != std::string::npos;
    return offered
               ? cl.clGetExtensionFunctionAddressForPlatform(device.platform, std::string(row.name).c_str())
               : nullptr;
  }
  // The loader calls through the driver's table unseen, whether the entry is null or lies past its end. The
  // loader itself answers the calls that name no object.
  const bool names_object = row.arity > 0 && row.id != FunctionId::clGetPlatformIDs &&
                            row.id != FunctionId::clGetExtensionFunctionAddress;
  const void* const* table = *reinterpret_cast<const void* const* const*>(device.platform);
  const bool missing =
      names_object && (row.version > std::max(version_of(device.description), 120) || !table[row.slot]);
  return missing ? nullptr : reinterpret_cast<void* const*>(&cl)[row.slot];
}

}  // namespace clrepro
