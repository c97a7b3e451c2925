// The OpenCL loader and its devices, and which of them stand for a trace's.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "format/api/invoke.h"
#include "format/metadata.h"
#include "format/opencl/opencl.h"

namespace clrepro {

struct LocalDevice {
  std::string index;
  cl_platform_id platform = nullptr;
  cl_device_id device = nullptr;
  Device description;
};

struct Driver {
  /// Loads libOpenCL.so.1. Without that it has no devices.
  Driver();

  /// The device that `name` picks; without a name, the recorded or the nearest one. Throws Error.
  const LocalDevice& choose(const std::string& name, const Device* recorded) const;
  /// For each of the trace's devices, by id. With `keep_others` one that is here stands for itself.
  std::map<ObjectId, const LocalDevice*> bind(const Metadata& recorded, const LocalDevice& chosen,
                                              bool keep_others) const;

  /// Null if the device's driver lacks the function.
  void* function(const Function& row, const LocalDevice& device) const;

  cl_icd_dispatch cl{};  ///< the loader's functions
  std::vector<LocalDevice> devices;

 private:
  std::string loader_error_;
};

}  // namespace clrepro
