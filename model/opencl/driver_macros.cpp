#include "model/opencl/driver_macros.h"

#include <fmt/core.h>

#include <sstream>

#include "model/programs/options.h"
#include "source/words.h"

namespace clrepro::opencl {
namespace {

/// 120 for a text in which "1.2" follows the prefix; zero for any other.
int version_behind(std::string_view prefix, std::string_view text) {
  if (!text.starts_with(prefix) || text.size() < prefix.size() + 3 || text[prefix.size() + 1] != '.')
    return 0;
  return (text[prefix.size()] - '0') * 100 + (text[prefix.size() + 2] - '0') * 10;
}

/// Null unless all the devices that were used would give the same macros.
const Device* sole_device(std::span<const Device> devices) {
  const Device* sole = nullptr;
  for (const Device& device : devices) {
    if (!device.used) continue;
    if (sole && (sole->extensions != device.extensions || sole->version != device.version)) return nullptr;
    sole = &device;
  }
  return sole;
}

}  // namespace

source::DriverMacros driver_macros(std::span<const Device> devices, std::string_view options) {
  source::DriverMacros macros{.known = {"CL_VERSION_1_0 100", "CL_VERSION_1_1 110", "CL_VERSION_1_2 120",
                                        "CL_VERSION_2_0 200", "CL_VERSION_3_0 300", "__ENDIAN_LITTLE__ 1"}};
  const auto add_version = [&](const char* name, int version) {
    if (version != 0)
      macros.known.push_back(fmt::format("{} {}", name, version));
    else
      macros.versions.emplace_back(name);
  };

  // Without -cl-std the specification asks for 1.2 at most, but some drivers take their latest version.
  int language = 0;
  for (const std::string& option : split_options(options)) {
    if (option.starts_with("-cl-std=")) language = version_behind("-cl-std=CL", option);
    if (option == "-cl-fast-relaxed-math") macros.known.emplace_back("__FAST_RELAXED_MATH__ 1");
  }
  add_version("__OPENCL_C_VERSION__", language);

  const Device* const device = sole_device(devices);
  add_version("__OPENCL_VERSION__", device ? version_behind("OpenCL ", device->version) : 0);
  macros.lists_extensions = device && !device->extensions.empty();
  // Programs ask for this one to choose between a float and a double, and most devices have it.
  if (!macros.lists_extensions) macros.guessed.emplace_back("cl_khr_fp64 1");
  std::istringstream extensions(device ? device->extensions : "");
  for (std::string name; extensions >> name;) macros.known.push_back(name + " 1");
  return macros;
}

source::DriverMacros macros_shared_with_simulator(std::span<const Device> devices, std::string_view options) {
  source::DriverMacros macros = driver_macros(devices, options);
  const auto is_devices_own = [](std::string_view definition) {
    const std::string_view name = definition.substr(0, definition.find(' '));
    return name == "__OPENCL_VERSION__" ||
           (name.starts_with("cl_") && !name.ends_with("_atomics") &&
            !source::one_of(name, "cl_khr_fp64 cl_khr_byte_addressable_store"));
  };
  std::erase_if(macros.known, is_devices_own);
  macros.versions.emplace_back("__OPENCL_VERSION__");
  macros.lists_extensions = false;
  return macros;
}

}  // namespace clrepro::opencl
