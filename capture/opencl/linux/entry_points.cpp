// The three ways into an application: as a layer; as a driver without platforms, for a loader that ignores
// layers; and through `clrepro attach`. The last two patch the real drivers' dispatch tables. Preloading
// would miss dlopen, and stop programs that have ASan.

#include <dlfcn.h>
#include <glob.h>

#include <algorithm>
#include <atomic>
#include <cstdio>
#include <cstring>
#include <sstream>

#include "capture/opencl/guarding.h"
#include "capture/opencl/interception.h"
#include "capture/opencl/patching.h"
#include "capture/variables.h"
#include "format/opencl/query.h"

namespace clrepro::layer {
namespace {

constexpr cl_uint table_entries = sizeof(cl_icd_dispatch) / sizeof(void*);
constexpr int newest_version = 300;

std::atomic<bool> layered;

/// A loader's tables. They are all kept in a list, since LeakSanitizer reports what nothing points to.
struct Tables {
  cl_icd_dispatch below{};
  cl_icd_dispatch own{};
  const Tables* earlier = nullptr;
};
std::atomic<const Tables*> latest_tables;

/// Loaders cut a list at its first colon in the live environment, which hides the rest from us and from
/// children.
void restore_list(const char* name, const char* copy) {
  const std::string_view whole = variable::text(copy);
  if (!whole.empty() && variable::text(name) == whole.substr(0, whole.find(':')))
    ::setenv(name, std::string(whole).c_str(), 1);
}

/// The libraries that Khronos's loader, which CUDA ships, is going to load.
std::vector<std::string> driver_libraries() {
  std::vector<std::string> libraries;
  std::istringstream named{std::string(variable::text("OCL_ICD_FILENAMES"))};
  for (std::string library; std::getline(named, library, ':');) libraries.push_back(library);
  const std::string folder(variable::is_set("OCL_ICD_VENDORS") ? variable::text("OCL_ICD_VENDORS")
                                                               : "/etc/OpenCL/vendors");
  glob_t files{};
  ::glob((folder + "/*.icd").c_str(), 0, nullptr, &files);
  for (const char* name : std::span(files.gl_pathv, files.gl_pathc))
    if (std::FILE* file = std::fopen(name, "re")) {
      std::array<char, 4096> line{};
      if (std::fgets(line.data(), line.size(), file))
        libraries.emplace_back(line.data(), std::strcspn(line.data(), "\r\n"));
      std::fclose(file);
    }
  ::globfree(&files);
  return libraries;
}

cl_int patch_and_offer_no_platforms(cl_uint, cl_platform_id*, cl_uint* count) {
  static std::atomic<bool> done;
  restore_list("OCL_ICD_FILENAMES", variable::drivers);
  if (!layered && !done.exchange(true))
    for (const std::string& name : driver_libraries()) {
      void* library = name.empty() ? nullptr : ::dlopen(name.c_str(), RTLD_NOW);
      auto* look_up =
          library
              ? reinterpret_cast<void* (*)(const char*)>(::dlsym(library, "clGetExtensionFunctionAddress"))
              : nullptr;
      if (look_up)
        patch_platforms(reinterpret_cast<clIcdGetPlatformIDsKHR_fn>(look_up("clIcdGetPlatformIDsKHR")));
    }
  if (count) *count = 0;
  return CL_PLATFORM_NOT_FOUND_KHR;
}

}  // namespace

}  // namespace clrepro::layer

using namespace clrepro;
using namespace clrepro::layer;

// layer.map exports these.
extern "C" {

cl_int clGetLayerInfo(cl_uint name, std::size_t room, void* value, std::size_t* size) {
  constexpr cl_uint api_version_query = 0x4240;
  constexpr cl_uint name_query = 0x4241;
  constexpr cl_uint api_version = 100;
  constexpr char layer_name[] = "clrepro";
  const std::size_t needed = name == name_query ? sizeof layer_name : sizeof api_version;
  if ((name != api_version_query && name != name_query) || (value && room < needed)) return CL_INVALID_VALUE;
  if (value)
    std::memcpy(value, name == name_query ? static_cast<const void*>(layer_name) : &api_version, needed);
  if (size) *size = needed;
  return CL_SUCCESS;
}

cl_int clInitLayer(cl_uint entries, const cl_icd_dispatch* target, cl_uint* own_entries,
                   const cl_icd_dispatch** own) {
  if (!target || !own_entries || !own) return CL_INVALID_VALUE;
  // A process may hold several loaders, so each gets tables of its own.
  auto* tables = new Tables;
  tables->earlier = latest_tables.exchange(tables);
  std::memcpy(&tables->below, target, std::min(entries, table_entries) * sizeof(void*));
  tables->own = tables->below;
  install_stand_ins(tables->own, guarded(tables->below), newest_version);
  *own_entries = std::min(entries, table_entries);
  *own = &tables->own;

  if (!layered.exchange(true)) undo_patches();
  restore_list("OPENCL_LAYERS", variable::layers);
  return CL_SUCCESS;
}

cl_int clInitLayerWithProperties(cl_uint entries, const cl_icd_dispatch* target, cl_uint* own_entries,
                                 const cl_icd_dispatch** own, const cl_ulong*) {
  return clInitLayer(entries, target, own_entries, own);
}

void* clGetExtensionFunctionAddress(const char* name) {
  return std::strcmp(name, "clIcdGetPlatformIDsKHR") == 0
             ? reinterpret_cast<void*>(&patch_and_offer_no_platforms)
             : nullptr;
}

/// Called in the process by `clrepro attach`, with the path of its loader. Returns 1 if a recorder waits.
long clrepro_attach(const char* loader_path) {
  void* loader = ::dlopen(loader_path, RTLD_NOW | RTLD_NOLOAD);
  if (!loader) return 0;
  const bool was_inside = std::exchange(this_thread().inside, true);
  // In this order, or another thread's next call would start a recording of its own.
  const bool started = start_injected_recording();
  if (started && !layered)
    patch_platforms(reinterpret_cast<clIcdGetPlatformIDsKHR_fn>(::dlsym(loader, "clGetPlatformIDs")));
  this_thread().inside = was_inside;
  return started ? 1 : 0;
}
}
