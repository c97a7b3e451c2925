// Which environment variables a trace may hold, and which of those a replay may set again.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace clrepro {

/// The value to record for a variable that steers a driver, with any folder left out; nothing for others.
std::optional<std::string> recorded_value(std::string_view name, std::string_view value);

/// Whether a setting from a stranger's trace is harmless: it picks or tunes a device, and names no file.
bool may_replay(std::string_view name, std::string_view value);

}  // namespace clrepro
