// Names a failure so that it has the same name on another machine and after a rebuild. Users keep these ids
// in files, so a change to what goes into one turns their known failures into new ones.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "format/outcome.h"

namespace clrepro {

inline constexpr std::size_t failure_id_size = 12;

/// One line without addresses, paths or line numbers. `trace` is read only if the failure may be a kernel's
/// and does not say whose. Throws Error.
std::string stable_signature(const Outcome& outcome, const std::filesystem::path& trace);

/// Hexadecimal digits.
std::string failure_id(std::string_view stable_signature);

}  // namespace clrepro
