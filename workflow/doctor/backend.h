// How `doctor` tries the devices of an API.
#pragma once

#include "format/trace.h"
#include "workflow/doctor/doctor.h"

namespace clrepro {

struct DoctorBackend {
  /// The smallest trace that makes a context on the device, and a call that is recorded.
  Trace (*probe)(const Device& device);
  std::string_view vendor_tool;  ///< that shows whether the driver works at all
  /// The likely cause, and its fix, when a recording lacks the calls.
  std::string (*why_layer_stays_out)();
  /// Of the tools that check kernels. `has_devices` says whether the machine has any of this API.
  std::vector<Checkup> (*check_tools)(bool has_devices);
};
const DoctorBackend& doctor_backend(ApiName api);

}  // namespace clrepro
