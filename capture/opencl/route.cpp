#include "capture/opencl/route.h"

#include <algorithm>
#include <mutex>

#include "base/system.h"
#include "capture/opencl/thunks.h"
#include "format/opencl/query.h"

namespace clrepro::layer {
namespace {

#define SLOT(name) {#name, offsetof(cl_icd_dispatch, name) / sizeof(void*)}
/// Entries of the dispatch table that have no row: they are replayed as plain objects and markers.
constexpr std::pair<const char*, std::size_t> graphics_slots[] = {
    SLOT(clCreateFromGLBuffer),          SLOT(clCreateFromGLTexture),
    SLOT(clCreateFromGLTexture2D),       SLOT(clCreateFromGLTexture3D),
    SLOT(clCreateFromGLRenderbuffer),    SLOT(clCreateEventFromGLsyncKHR),
    SLOT(clEnqueueAcquireGLObjects),     SLOT(clEnqueueReleaseGLObjects),
    SLOT(clCreateFromEGLImageKHR),       SLOT(clCreateEventFromEGLSyncKHR),
    SLOT(clEnqueueAcquireEGLObjectsKHR), SLOT(clEnqueueReleaseEGLObjectsKHR)};
constexpr std::pair<const char*, std::size_t> direct3d_slots[] = {
    SLOT(clCreateFromD3D10BufferKHR),         SLOT(clCreateFromD3D10Texture2DKHR),
    SLOT(clCreateFromD3D10Texture3DKHR),      SLOT(clEnqueueAcquireD3D10ObjectsKHR),
    SLOT(clEnqueueReleaseD3D10ObjectsKHR),    SLOT(clCreateFromD3D11BufferKHR),
    SLOT(clCreateFromD3D11Texture2DKHR),      SLOT(clCreateFromD3D11Texture3DKHR),
    SLOT(clEnqueueAcquireD3D11ObjectsKHR),    SLOT(clEnqueueReleaseD3D11ObjectsKHR),
    SLOT(clCreateFromDX9MediaSurfaceKHR),     SLOT(clEnqueueAcquireDX9MediaSurfacesKHR),
    SLOT(clEnqueueReleaseDX9MediaSurfacesKHR)};
#undef SLOT

}  // namespace

void* stand_in(const Route& route) {
  static std::mutex mutex;
  const std::lock_guard lock(mutex);
  for (std::size_t i = 0; i < most_routes; ++i) {
    if (route.function == thunk_of(i)) return route.function;
    if (!routes[i].function) {
      routes[i] = route;
      if (route.name) routes[i].name = ::strdup(route.name);
    }
    if (routes[i].function == route.function && routes[i].row == route.row) return thunk_of(i);
  }
  return route.function;
}

void install_stand_ins(cl_icd_dispatch& table, const cl_icd_dispatch& below, int version) {
  const auto install = [&](std::size_t slot, const Function* row, const char* name) {
    // A driver with cl_khr_icd 2.0 has this tag in two slots, by which the loader knows it.
    constexpr Word icd2_tag = sizeof(Native) == 8 ? 0x4F50454E434C3331 : 0x434C3331;
    if (void* function = reinterpret_cast<void* const*>(&below)[slot]; function && word(function) != icd2_tag)
      reinterpret_cast<void**>(&table)[slot] = stand_in({function, &below, row, name});
  };
  for (const Function& row : functions(ApiName::opencl))
    if (row.slot >= 0 && row.version <= version) install(row.slot, &row, nullptr);
  if (version >= 120)
    for (const auto& [name, slot] : graphics_slots) install(slot, nullptr, name);
  if (version >= 120 && on_windows)
    for (const auto& [name, slot] : direct3d_slots) install(slot, nullptr, name);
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
