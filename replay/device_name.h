// The three ways to name a device on the command line.
#pragma once

#include <algorithm>
#include <cctype>
#include <string_view>

#include "base/system.h"
#include "format/quirks.h"

namespace clrepro {

inline constexpr const char* how_to_get_a_device =
    on_windows ? "install the GPU's driver"
               : "install a driver, such as pocl-opencl-icd, and check OCL_ICD_VENDORS";

/// Tells a player the library that --device has named, so that it can say why that offers no device.
inline constexpr const char* chosen_driver_variable = "CLREPRO_CHOSEN_DRIVER";

/// "0:1".
inline bool is_device_index(std::string_view name) {
  return name.size() >= 3 && std::ranges::count(name, ':') == 1 &&
         name.find_first_not_of("0123456789:") == std::string_view::npos;
}

inline bool is_driver_path(std::string_view name) {
  return name.starts_with('/') || name.starts_with('.') || name.ends_with(".icd") || name.ends_with(".so") ||
         name.ends_with(".dll") || name.find(".so.") != std::string_view::npos;
}

/// In any letter case.
inline bool names_part_of(std::string_view part, std::string_view whole) {
  return !std::ranges::search(whole, part, [](unsigned char a, unsigned char b) {
            return std::tolower(a) == std::tolower(b);
          }).empty();
}

/// Whether `whole` holds a text of this kind of `driver`'s.
inline bool mentions(std::string_view whole, std::string_view driver, QuirkKind kind) {
  return std::ranges::any_of(quirks(kind), [&](const Quirk& quirk) {
    return quirk.driver == driver && names_part_of(quirk.text, whole);
  });
}

}  // namespace clrepro
