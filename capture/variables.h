// The environment variables that steer a recording. `record` sets them; docs/recording.md lists those that
// users may set themselves.
#pragma once

#include <cstdlib>
#include <string_view>

namespace clrepro::variable {

inline constexpr const char* output = "CLREPRO_OUTPUT";
inline constexpr const char* timeout = "CLREPRO_TIMEOUT";
inline constexpr const char* sync = "CLREPRO_SYNC";
inline constexpr const char* guard = "CLREPRO_GUARD";
inline constexpr const char* check = "CLREPRO_CHECK";
inline constexpr const char* callers = "CLREPRO_CALLERS";
inline constexpr const char* launch_callers = "CLREPRO_LAUNCHERS";
inline constexpr const char* keep = "CLREPRO_KEEP";
inline constexpr const char* fit_machine = "CLREPRO_FIT_MACHINE";
/// A healthy recording that has the output's name is kept too.
inline constexpr const char* keep_earlier = "CLREPRO_KEEP_EARLIER";
inline constexpr const char* from_source = "CLREPRO_FROM_SOURCE";
inline constexpr const char* dormant = "CLREPRO_DORMANT";
inline constexpr const char* no_ptrace = "CLREPRO_NO_PTRACE";
inline constexpr const char* compare_memory = "CLREPRO_COMPARE_MEMORY";
/// The folder in which the recorders of one `record` command announce themselves.
inline constexpr const char* session = "CLREPRO_SESSION";
/// OPENCL_LAYERS and OCL_ICD_FILENAMES as `record` set them.
inline constexpr const char* layers = "CLREPRO_LAYERS";
inline constexpr const char* drivers = "CLREPRO_DRIVERS";

inline std::string_view text(const char* name) {
  const char* value = std::getenv(name);
  return value ? value : "";
}
inline bool is_set(const char* name) { return !text(name).empty() && text(name) != "0"; }

}  // namespace clrepro::variable

namespace clrepro {

/// On Windows, the session's folder has a file with this and the process's id for a name until the layer has
/// arrived in that process. It holds the program's name.
inline constexpr std::string_view awaited_layer_prefix = "awaited-";

}  // namespace clrepro
