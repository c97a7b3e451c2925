#include "capture/opencl/route.h"

#include <algorithm>
#include <cstring>
#include <mutex>

#include "capture/layer/thunks.h"
#include "capture/opencl/interception.h"
#include "format/opencl/query.h"

namespace clrepro::layer {
namespace {

// Enough for six drivers' tables and their extensions.
constexpr std::size_t most_routes = 1024;
std::array<Route, most_routes> routes;

Word follow_route(std::size_t position, const Words& words) { return intercept(routes[position], words); }

#define SLOT(name) {#name, offsetof(cl_icd_dispatch, name) / sizeof(void*)}
/// Entries of the dispatch table that have no row: they are replayed as plain objects and markers.
constexpr std::pair<const char*, std::size_t> graphics_slots[] = {
    SLOT(clCreateFromGLBuffer),          SLOT(clCreateFromGLTexture),
    SLOT(clCreateFromGLTexture2D),       SLOT(clCreateFromGLTexture3D),
    SLOT(clCreateFromGLRenderbuffer),    SLOT(clCreateEventFromGLsyncKHR),
    SLOT(clEnqueueAcquireGLObjects),     SLOT(clEnqueueReleaseGLObjects),
    SLOT(clCreateFromEGLImageKHR),       SLOT(clCreateEventFromEGLSyncKHR),
    SLOT(clEnqueueAcquireEGLObjectsKHR), SLOT(clEnqueueReleaseEGLObjectsKHR)};
#undef SLOT

}  // namespace

void* stand_in(const Route& route) {
  static const auto thunks = Thunks<most_routes, follow_route>::all();
  static std::mutex mutex;
  const std::lock_guard lock(mutex);
  if (std::ranges::find(thunks, route.function) != thunks.end()) return route.function;
  for (std::size_t i = 0; i < most_routes; ++i) {
    if (!routes[i].function) {
      routes[i] = route;
      if (route.name) routes[i].name = ::strdup(route.name);
    }
    if (routes[i].function == route.function && routes[i].row == route.row) return thunks[i];
  }
  return route.function;
}

void install_stand_ins(cl_icd_dispatch& table, const cl_icd_dispatch& below, int version) {
  const auto install = [&](std::size_t slot, const Function* row, const char* name) {
    // A driver with cl_khr_icd 2.0 has this tag in two slots, by which the loader knows it.
    constexpr Word icd2_tag = 0x4F50454E434C3331;
    if (void* function = reinterpret_cast<void* const*>(&below)[slot]; function && word(function) != icd2_tag)
      reinterpret_cast<void**>(&table)[slot] = stand_in({function, &below, row, name});
  };
  for (const Function& row : functions())
    if (row.slot >= 0 && row.version <= version) install(row.slot, &row, nullptr);
  if (version >= 120)
    for (const auto& [name, slot] : graphics_slots) install(slot, nullptr, name);
}

void* stand_in_for_extension(const cl_icd_dispatch& cl, cl_platform_id platform, std::string_view name,
                             void* function) {
  // cl_arm_shared_virtual_memory has the core's prototypes under names of its own.
  const Function* row = find_function(name.ends_with("ARM") ? name.substr(0, name.size() - 3) : name);
  // What only asks changes nothing that a replay needs, and the loader compares some of these pointers.
  if (!row && (name.starts_with("clGet") || name.starts_with("clIcd"))) return function;
  const bool has_late_additions = row && std::ranges::any_of(row->params, &Param::late_addition);
  const bool early =
      has_late_additions && std::ranges::any_of(devices_of(cl, platform), [&](cl_device_id device) {
        return has_early_command_buffers(cl, device);
      });
  return stand_in({function, &cl, row, row ? nullptr : std::string(name).c_str(), early});
}

}  // namespace clrepro::layer
