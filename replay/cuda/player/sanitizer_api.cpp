#include "replay/cuda/player/sanitizer_api.h"

#include "format/cuda/cubin_lines.h"
#include "replay/player_support.h"

namespace clrepro::cuda {
namespace {

constexpr int resource_domain = 3;
constexpr unsigned module_loaded = 9;

struct LoadedModule {
  CUcontext context;
  CUmodule module;
  std::size_t cubin_size;
  const char* cubin;
};

enum InstructionSort : std::uint8_t {
  global_access = 3,
  shared_access = 4,
  block_barrier = 6,
  memory_barrier_object = 13,
  copy_to_shared = 14,
  cluster_barrier_wait = 22,
};

}  // namespace

template <class... Args>
bool SanitizerApi::call(const char* name, Args... args) const {
  const auto function = reinterpret_cast<int (*)(Args...)>(::dlsym(library_, name));
  return function && function(args...) == 0;
}

void SanitizerApi::on_resource(SanitizerApi* api, int domain, unsigned event, const void* data) {
  if (domain != resource_domain || event != module_loaded) return;
  const auto& loaded = *static_cast<const LoadedModule*>(data);
  api->cubins_.erase(loaded.module);
  if (const std::string_view cubin(loaded.cubin, loaded.cubin ? loaded.cubin_size : 0); has_lines(cubin))
    api->cubins_[loaded.module] = cubin;
}

SanitizerApi::SanitizerApi(const std::string& library) : library_(::dlopen(library.c_str(), RTLD_NOW)) {
  if (!library_) throw Obstacle{::dlerror()};
  void* subscriber = nullptr;
  if (!call("sanitizerSubscribe", &subscriber, on_resource, this) ||
      !call("sanitizerEnableDomain", 1, subscriber, resource_domain))
    throw Obstacle{library + " does not work with this driver"};
}

SanitizerApi& SanitizerApi::of_this_process(const std::string& library) {
  static SanitizerApi api(library);
  return api;
}

void SanitizerApi::load_patches(const std::string& cubin) {
  if (!std::exchange(has_patches_, true) && !call("sanitizerAddPatches", cubin.c_str(), CUcontext()))
    throw Obstacle{"NVIDIA's Sanitizer API does not support this GPU, or is older than NVRTC"};
}

bool SanitizerApi::patch(CUmodule module, bool for_races) const {
  const auto before = [&](int instructions, const char* function) {
    return call("sanitizerPatchInstructions", instructions, module, function);
  };
  // An older library, or an older GPU, lacks some of these instructions.
  if (for_races) {
    before(memory_barrier_object, "on_other_barrier");
    before(cluster_barrier_wait, "on_other_barrier");
  } else {
    before(copy_to_shared, "on_copy_to_shared");
  }
  const bool has_all = for_races
                           ? before(block_barrier, "on_barrier") && before(shared_access, "on_shared_access")
                           : before(global_access, "on_global_access");
  return has_all && call("sanitizerPatchModule", module);
}

void SanitizerApi::unpatch(CUmodule module) const { call("sanitizerUnpatchModule", module); }

void SanitizerApi::set_watch(CUfunction function, CUdeviceptr watch) const {
  call("sanitizerSetCallbackData", function, watch);
}

std::uint64_t SanitizerApi::first_instruction(CUmodule module, const std::string& symbol) const {
  std::uint64_t address = 0;
  std::uint64_t size = 0;
  call("sanitizerGetFunctionPcAndSize", module, symbol.c_str(), &address, &size);
  return address;
}

std::string_view SanitizerApi::cubin_with_lines(CUmodule module) const {
  const auto found = cubins_.find(module);
  return found == cubins_.end() ? std::string_view() : found->second;
}

}  // namespace clrepro::cuda
