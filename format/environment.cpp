#include "format/environment.h"

#include <algorithm>

namespace clrepro {
namespace {

constexpr std::string_view replayed[] = {"RUSTICL_ENABLE",
                                         "RUSTICL_FEATURES",
                                         "RUSTICL_DEVICE_TYPE",
                                         "RUSTICL_CL_VERSION",
                                         "LP_CL",
                                         "LP_NUM_THREADS",
                                         "LP_NATIVE_VECTOR_WIDTH",
                                         "POCL_DEVICES",
                                         "POCL_WORK_GROUP_METHOD",
                                         "POCL_MAX_WORK_GROUP_SIZE",
                                         "POCL_MAX_PTHREAD_COUNT",
                                         "POCL_CPU_MAX_CU_COUNT",
                                         "POCL_MEMORY_LIMIT",
                                         "POCL_WORK_GROUP_SPECIALIZATION",
                                         "CL_CONFIG_CPU_TARGET_ARCH",
                                         "CL_CONFIG_CPU_VECTORIZER_MODE",
                                         "CL_CONFIG_USE_VECTORIZER",
                                         "CL_CONFIG_CPU_FORCE_PRIVATE_MEM_SIZE",
                                         "CL_CONFIG_CPU_FORCE_LOCAL_MEM_SIZE",
                                         "GPU_MAX_ALLOC_PERCENT",
                                         "GPU_MAX_HEAP_SIZE",
                                         "GPU_SINGLE_ALLOC_PERCENT",
                                         "HSA_OVERRIDE_GFX_VERSION",
                                         "HSA_ENABLE_SDMA",
                                         "HSA_XNACK",
                                         "OverrideDefaultFP64Settings",
                                         "IGC_EnableDPEmulation"};

constexpr std::string_view only_recorded[] = {"OCL_ICD_VENDORS",
                                              "OCL_ICD_DEFAULT_PLATFORM",
                                              "POCL_EXTRA_BUILD_FLAGS",
                                              "POCL_KERNEL_CACHE",
                                              "POCL_AFFINITY",
                                              "RUSTICL_DEBUG",
                                              "CLOVER_EXTRA_BUILD_OPTIONS",
                                              "GALLIUM_DRIVER",
                                              "GALLIVM_PERF",
                                              "MESA_SHADER_CACHE_DISABLE",
                                              "AMD_DEBUG",
                                              "AMD_OCL_BUILD_OPTIONS",
                                              "AMD_OCL_BUILD_OPTIONS_APPEND",
                                              "GPU_DEVICE_ORDINAL",
                                              "ROCR_VISIBLE_DEVICES",
                                              "CUDA_VISIBLE_DEVICES",
                                              "CUDA_CACHE_DISABLE",
                                              "CUDA_LAUNCH_BLOCKING",
                                              "ZE_AFFINITY_MASK",
                                              "NEOReadDebugKeys",
                                              "NEO_CACHE_PERSISTENT"};

}  // namespace

std::optional<std::string> recorded_value(std::string_view name, std::string_view value) {
  if (std::ranges::count(replayed, name) + std::ranges::count(only_recorded, name) == 0) return std::nullopt;
  const std::size_t slash = value.rfind('/');
  return slash == std::string_view::npos ? std::string(value) : "..." + std::string(value.substr(slash));
}

bool may_replay(std::string_view name, std::string_view value) {
  const auto plain = [](unsigned char c) {
    return std::isalnum(c) != 0 ||
           std::string_view("_-,.: ").find(static_cast<char>(c)) != std::string_view::npos;
  };
  // PoCL turns a device's name into the name of a library in its own folder; "remote" would open connections.
  return std::ranges::count(replayed, name) != 0 && value.size() <= 200 &&
         std::ranges::all_of(value, plain) && value.find("remote") == std::string_view::npos;
}

}  // namespace clrepro
