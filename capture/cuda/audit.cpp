// The way into a CUDA program. Through LD_AUDIT the loader asks this library about every function that is
// bound or looked up in the driver or in NVRTC, and it answers with a stand-in that leads to the layer.
#include <dlfcn.h>
#include <link.h>

#include <algorithm>
#include <cerrno>
#include <climits>
#include <cstdio>
#include <cstring>
#include <string_view>

#include "capture/cuda/route.h"
#include "capture/layer/thunks.h"

namespace clrepro::cuda_layer {
namespace {

enum Library : std::uintptr_t { application, provider, unrecorded };

// The driver has about 700 functions, and some have several versions and a per-thread form.
constexpr std::size_t most_routes = 2048;
std::array<Route, most_routes> routes;
std::array<void*, most_routes> thunks;
std::array<char, PATH_MAX> layer_path;
pthread_mutex_t routes_lock = PTHREAD_MUTEX_INITIALIZER;

bool begins_with_any(std::string_view name, std::initializer_list<std::string_view> prefixes) {
  return std::ranges::any_of(prefixes, [&](std::string_view prefix) { return name.starts_with(prefix); });
}

void* stand_in(const char* name, void* function, int version, bool per_thread) {
  // The runtime checks the tables that this one gives.
  if (std::strcmp(name, "cuGetExportTable") == 0) return function;
  ::pthread_mutex_lock(&routes_lock);
  auto* const route = std::ranges::find_if(routes, [&](const Route& other) {
    return !other.function || (other.function == function && other.per_thread == per_thread);
  });
  if (route != routes.end() && !route->function) {
    route->name = ::strdup(name);
    route->function = function;
    route->version = version;
    route->per_thread = per_thread;
  }
  ::pthread_mutex_unlock(&routes_lock);
  return route == routes.end() ? function : thunks[route - routes.begin()];
}

/// Not while a symbol is bound, when the loader is busy. The layer belongs beside the application, with its C
/// library.
Intercept* load_layer() {
  static std::atomic<Intercept*> loaded;
  if (Intercept* known = loaded.load(std::memory_order_acquire)) return known;
  void* const layer = ::dlmopen(LM_ID_BASE, layer_path.data(), RTLD_NOW | RTLD_LOCAL);
  if (!layer) ::dprintf(2, "clrepro: warning: %s; the application runs on unrecorded\n", ::dlerror());
  Intercept* const forward = [](Route& route, const Words& words, StandIn*) {
    return invoke(route.function, words);
  };
  return loaded = layer ? reinterpret_cast<Intercept*>(::dlsym(layer, "clrepro_cuda_intercept")) : forward;
}

[[gnu::noinline]] Word follow_route(std::size_t position, const Words& words) {
  return load_layer()(routes[position], words, stand_in);
}

}  // namespace
}  // namespace clrepro::cuda_layer

using namespace clrepro::cuda_layer;

extern "C" unsigned la_version(unsigned version) {
  thunks = clrepro::layer::Thunks<most_routes, follow_route>::all();
  Dl_info own{};
  ::dladdr(routes.data(), &own);
  const int folder = static_cast<int>(std::string_view(own.dli_fname).rfind('/') + 1);
  std::snprintf(layer_path.data(), layer_path.size(), "%.*slibclrepro-cuda-layer.so", folder, own.dli_fname);
  return std::min<unsigned>(version, LAV_CURRENT);
}

extern "C" unsigned la_objopen(link_map* map, Lmid_t, std::uintptr_t* cookie) {
  std::string_view name = map->l_name;
  name.remove_prefix(name.rfind('/') + 1);
  // An OpenCL driver's calls are in the OpenCL trace already, and a profiler's are not the application's.
  *cookie = begins_with_any(name, {"libcuda.so", "libnvrtc.", "libnvrtc-"})                    ? provider
            : begins_with_any(name, {"libclrepro", "libpocl", "libnvidia-opencl", "libcupti"}) ? unrecorded
                                                                                               : application;
  return *cookie == provider ? LA_FLG_BINDTO : *cookie == application ? LA_FLG_BINDFROM : 0;
}

// NOLINTNEXTLINE(readability-non-const-parameter): the loader's prototype
extern "C" std::uintptr_t la_symbind64(Elf64_Sym* symbol, unsigned, std::uintptr_t* user,
                                       std::uintptr_t* owner, unsigned*, const char* text) {
  const std::string_view name = text;
  const bool is_drivers = name.size() > 2 && name.starts_with("cu") && name[2] >= 'A' && name[2] <= 'Z';
  const bool is_compilers = name == "nvrtcCreateProgram" || name == "nvrtcCompileProgram" ||
                            name == "nvrtcGetCUBIN" || name == "nvrtcGetPTX" || name == "nvrtcDestroyProgram";
  if (*user != application || *owner != provider || !(is_drivers || is_compilers)) return symbol->st_value;
  return clrepro::word(stand_in(text, clrepro::pointer(symbol->st_value), 0,
                                name.ends_with("_ptds") || name.ends_with("_ptsz")));
}
