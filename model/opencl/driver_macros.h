// The macros that an OpenCL compiler defines, as far as the specification and the device's answers tell.
#pragma once

#include <span>

#include "format/metadata.h"
#include "source/preprocessor.h"

namespace clrepro::opencl {

/// For a build with these options on the used ones of `devices`.
source::DriverMacros driver_macros(std::span<const Device> devices, std::string_view options);

/// Only those that Oclgrind's compiler defines in the same way count as known.
source::DriverMacros macros_shared_with_simulator(std::span<const Device> devices, std::string_view options);

}  // namespace clrepro::opencl
