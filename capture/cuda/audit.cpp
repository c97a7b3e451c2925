// The way into a CUDA program. Through LD_AUDIT the loader asks this library about every function that is
// bound or looked up in the driver, in NVRTC or in NCCL, and it answers with a stand-in that leads to the
// layer.
#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <climits>
#include <cstdio>
#include <cstring>
#include <span>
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

bool is_recorded_function(std::string_view name) {
  const bool is_drivers = name.size() > 2 && name.starts_with("cu") && name[2] >= 'A' && name[2] <= 'Z';
  const bool is_compilers = name == "nvrtcCreateProgram" || name == "nvrtcCompileProgram" ||
                            name == "nvrtcGetCUBIN" || name == "nvrtcGetPTX" || name == "nvrtcDestroyProgram";
  // Not all of NCCL's: some take a struct by value, which a stand-in would cut short.
  return is_drivers || is_compilers ||
         begins_with_any(name, {"ncclAll", "ncclBcast", "ncclBroadcast", "ncclCommAbort", "ncclCommDestroy",
                                "ncclGather", "ncclGroupEnd", "ncclGroupStart", "ncclMem", "ncclPut",
                                "ncclRecv", "ncclReduce", "ncclScatter", "ncclSend"});
}

/// The loader asks only about relocations for the procedure linkage table, which a caller that was built with
/// -fno-plt, or that takes a function's address, does not use. On x86-64 the two sorts of relocation store
/// the same value, so this changes the sort before the loader reads it.
[[maybe_unused]] void make_imports_audited(const link_map& file) {
  Word entries[DT_NUM] = {};
  Word relative_count = 0;
  for (const auto* entry = file.l_ld; entry && entry->d_tag != DT_NULL; ++entry) {
    if (entry->d_tag < DT_NUM) entries[entry->d_tag] = entry->d_un.d_val;
    if (entry->d_tag == DT_RELACOUNT) relative_count = entry->d_un.d_val;
  }
  // In a dynamic section that is read-only, the loader has not added the file's address.
  if (entries[DT_RELA] == 0 || entries[DT_RELA] < file.l_addr) return;
  const std::span relocations(pointer<const Elf64_Rela>(entries[DT_RELA]),
                              entries[DT_RELASZ] / sizeof(Elf64_Rela));
  for (const Elf64_Rela& relocation : relocations.subspan(std::min(relative_count, relocations.size()))) {
    if (ELF64_R_TYPE(relocation.r_info) != R_X86_64_GLOB_DAT) continue;
    const Elf64_Sym& symbol = pointer<Elf64_Sym>(entries[DT_SYMTAB])[ELF64_R_SYM(relocation.r_info)];
    if (symbol.st_shndx != SHN_UNDEF ||
        !is_recorded_function(pointer<char>(entries[DT_STRTAB] + symbol.st_name)))
      continue;
    // This file can write to a page that is read-only.
    const int memory = ::open("/proc/self/mem", O_WRONLY | O_CLOEXEC);
    const Elf64_Xword changed = ELF64_R_INFO(ELF64_R_SYM(relocation.r_info), R_X86_64_JUMP_SLOT);
    const bool is_written =
        ::pwrite(memory, &changed, sizeof changed, static_cast<off_t>(word(&relocation.r_info))) > 0;
    ::close(memory);
    if (!is_written) {
      ::dprintf(2,
                "clrepro: warning: the CUDA calls of %s may not be recorded, since /proc/self/mem cannot be "
                "written\n",
                *file.l_name != '\0' ? file.l_name : "the program");
      return;
    }
  }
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
  *cookie = begins_with_any(name, {"libcuda.so", "libnvrtc.", "libnvrtc-", "libnccl.so"})      ? provider
            : begins_with_any(name, {"libclrepro", "libpocl", "libnvidia-opencl", "libcupti"}) ? unrecorded
                                                                                               : application;
#ifdef __x86_64__
  if (*cookie == application) make_imports_audited(*map);
#endif
  return *cookie == provider ? LA_FLG_BINDTO : *cookie == application ? LA_FLG_BINDFROM : 0;
}

// NOLINTNEXTLINE(readability-non-const-parameter): the loader's prototype
extern "C" std::uintptr_t la_symbind64(Elf64_Sym* symbol, unsigned, std::uintptr_t* user,
                                       std::uintptr_t* owner, unsigned*, const char* text) {
  const std::string_view name = text;
  if (*user != application || *owner != provider || !is_recorded_function(name)) return symbol->st_value;
  return clrepro::word(stand_in(text, clrepro::pointer(symbol->st_value), 0,
                                name.ends_with("_ptds") || name.ends_with("_ptsz")));
}
