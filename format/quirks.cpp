#include "format/quirks.h"

#include <algorithm>
#include <vector>

namespace clrepro {

namespace {

std::vector<Quirk> quirk_table() {
  using enum QuirkKind;
  return {
      {"any", compiler_module, "libLLVM"},
      {"any", compiler_module, "libclang"},
      {"any", cache_variable, "XDG_CACHE_HOME"},
      {"any", device_node, "dri"},
      {"any", device_node, "dxg"},
      {"any", kernel_log_mark, "[drm"},
      {"any", kernel_log_mark, "GPU "},
      {"any", recorded_variable, "OCL_ICD_VENDORS"},
      {"any", recorded_variable, "OCL_ICD_DEFAULT_PLATFORM"},

      {"pocl", platform_name, "Portable Computing Language"},
      {"pocl", slow_first_build},
      {"pocl", working_folder_first},
      {"pocl", driver_module, "libpocl"},
      {"pocl", driver_module, "pocl"},
      {"pocl", kernel_symbol_prefix, "_pocl_kernel_"},
      {"pocl", kernel_symbol_suffix, "_workgroup_fast"},
      {"pocl", kernel_symbol_suffix, "_workgroup"},
      {"pocl", device_list_variable, "POCL_DEVICES"},
      {"pocl", cache_variable, "POCL_CACHE_DIR"},
      // A device's name becomes that of a library in PoCL's folder, and this one would open connections.
      {"pocl", unsafe_value, "remote"},
      {"pocl", replayed_variable, "POCL_DEVICES"},
      {"pocl", replayed_variable, "POCL_WORK_GROUP_METHOD"},
      {"pocl", replayed_variable, "POCL_MAX_WORK_GROUP_SIZE"},
      {"pocl", replayed_variable, "POCL_MAX_PTHREAD_COUNT"},
      {"pocl", replayed_variable, "POCL_CPU_MAX_CU_COUNT"},
      {"pocl", replayed_variable, "POCL_MEMORY_LIMIT"},
      {"pocl", replayed_variable, "POCL_WORK_GROUP_SPECIALIZATION"},
      {"pocl", recorded_variable, "POCL_EXTRA_BUILD_FLAGS"},
      {"pocl", recorded_variable, "POCL_KERNEL_CACHE"},
      {"pocl", recorded_variable, "POCL_AFFINITY"},

      {"rusticl", library_name, "RusticlOpenCL"},
      {"rusticl", device_name, "llvmpipe"},
      {"rusticl", hidden_device_variable, "RUSTICL_ENABLE", "llvmpipe"},
      {"rusticl", device_list_variable, "RUSTICL_ENABLE"},
      {"rusticl", replayed_variable, "RUSTICL_ENABLE"},
      {"rusticl", replayed_variable, "RUSTICL_FEATURES"},
      {"rusticl", replayed_variable, "RUSTICL_DEVICE_TYPE"},
      {"rusticl", replayed_variable, "RUSTICL_CL_VERSION"},
      {"rusticl", recorded_variable, "RUSTICL_DEBUG"},

      {"clover", library_name, "MesaOpenCL"},
      {"clover", hidden_device_variable, "LP_CL", "1"},
      {"clover", device_list_variable, "LP_CL"},
      {"clover", replayed_variable, "LP_CL"},
      {"clover", recorded_variable, "CLOVER_EXTRA_BUILD_OPTIONS"},

      {"mesa", shared_back_end, "rusticl"},
      {"mesa", shared_back_end, "Clover"},
      {"mesa", driver_module, "pipe_"},
      {"mesa", driver_module, "libgallium"},
      {"mesa", cache_variable, "MESA_SHADER_CACHE_DIR"},
      {"mesa", kernel_log_mark, "nouveau"},
      {"mesa", kernel_log_mark, "panfrost"},
      {"mesa", replayed_variable, "LP_NUM_THREADS"},
      {"mesa", replayed_variable, "LP_NATIVE_VECTOR_WIDTH"},
      {"mesa", recorded_variable, "GALLIUM_DRIVER"},
      {"mesa", recorded_variable, "GALLIVM_PERF"},
      {"mesa", recorded_variable, "MESA_SHADER_CACHE_DISABLE"},

      {"oclgrind", platform_name, "Oclgrind"},
      {"oclgrind", groups_of_one},
      {"oclgrind", interprets_kernels},
      {"oclgrind", driver_module, "liboclgrind"},

      {"intel", driver_module, "libintelocl"},
      {"intel", driver_module, "libcpu_device"},
      {"intel", driver_module, "libtask_executor"},
      {"intel", driver_module, "libigdrcl"},
      {"intel", driver_module, "intelocl"},
      {"intel", driver_module, "igdrcl"},
      {"intel", driver_module, "cpu_device"},
      {"intel", driver_module, "task_executor"},
      {"intel", compiler_module, "libcommon_clang"},
      {"intel", compiler_module, "libopencl-clang"},
      {"intel", compiler_module, "libigc"},
      {"intel", compiler_module, "libigdfcl"},
      {"intel", compiler_module, "igc"},
      {"intel", compiler_module, "igdfcl"},
      {"intel", compiler_module, "opencl-clang"},
      {"intel", compiler_module, "common_clang"},
      {"intel", fault_message, "Segmentation fault from GPU"},

      {"intel", cache_variable, "NEO_CACHE_DIR"},
      {"intel", cache_variable, "cl_cache_dir"},
      {"intel", kernel_log_mark, "i915"},
      {"intel", kernel_log_mark, "] xe "},
      {"intel", replayed_variable, "CL_CONFIG_CPU_TARGET_ARCH"},
      {"intel", replayed_variable, "CL_CONFIG_CPU_VECTORIZER_MODE"},
      {"intel", replayed_variable, "CL_CONFIG_USE_VECTORIZER"},
      {"intel", replayed_variable, "CL_CONFIG_CPU_FORCE_PRIVATE_MEM_SIZE"},
      {"intel", replayed_variable, "CL_CONFIG_CPU_FORCE_LOCAL_MEM_SIZE"},
      {"intel", replayed_variable, "OverrideDefaultFP64Settings"},
      {"intel", replayed_variable, "IGC_EnableDPEmulation"},
      {"intel", recorded_variable, "ZE_AFFINITY_MASK"},
      {"intel", recorded_variable, "NEOReadDebugKeys"},
      {"intel", recorded_variable, "NEO_CACHE_PERSISTENT"},

      {"amd", driver_module, "libhsa"},
      {"amd", driver_module, "libamdocl"},
      {"amd", driver_module, "amdocl"},
      {"amd", compiler_module, "libamd_comgr"},
      {"amd", compiler_module, "amd_comgr"},
      {"amd", cache_variable, "AMD_COMGR_CACHE_DIR"},
      {"amd", fault_message, "Memory access fault by GPU node"},
      {"amd", device_node, "kfd"},
      {"amd", kernel_log_mark, "amdgpu"},
      {"amd", kernel_log_mark, "amdkfd"},
      {"amd", kernel_log_mark, "radeon"},
      {"amd", replayed_variable, "GPU_MAX_ALLOC_PERCENT"},
      {"amd", replayed_variable, "GPU_MAX_HEAP_SIZE"},
      {"amd", replayed_variable, "GPU_SINGLE_ALLOC_PERCENT"},
      {"amd", replayed_variable, "HSA_OVERRIDE_GFX_VERSION"},
      {"amd", replayed_variable, "HSA_ENABLE_SDMA"},
      {"amd", replayed_variable, "HSA_XNACK"},
      {"amd", recorded_variable, "AMD_DEBUG"},
      {"amd", recorded_variable, "AMD_OCL_BUILD_OPTIONS"},
      {"amd", recorded_variable, "AMD_OCL_BUILD_OPTIONS_APPEND"},
      {"amd", recorded_variable, "GPU_DEVICE_ORDINAL"},
      {"amd", recorded_variable, "ROCR_VISIBLE_DEVICES"},

      {"nvidia", driver_module, "libnvidia"},
      {"nvidia", driver_module, "libcuda.so"},
      {"nvidia", driver_module, "nvopencl"},
      {"nvidia", driver_module, "nvcuda"},
      {"nvidia", compiler_module, "libnvidia-nvvm"},
      {"nvidia", compiler_module, "libnvidia-ptxjit"},
      {"nvidia", compiler_module, "libnvidia-compiler"},
      {"nvidia", compiler_module, "nvvm"},
      {"nvidia", compiler_module, "nvptxjit"},
      {"nvidia", compiler_module, "nvcompiler"},
      {"nvidia", cache_variable, "CUDA_CACHE_PATH"},
      {"nvidia", device_node_prefix, "nvidia"},
      {"nvidia", kernel_log_mark, "NVRM"},
      {"nvidia", kernel_log_mark, "nvidia"},
      {"nvidia", recorded_variable, "CUDA_VISIBLE_DEVICES"},
      {"nvidia", recorded_variable, "CUDA_CACHE_DISABLE"},
      {"nvidia", recorded_variable, "CUDA_LAUNCH_BLOCKING"},
      {"nvidia", recorded_variable, "PYTORCH_CUDA_ALLOC_CONF"},
      {"nvidia", recorded_variable, "PYTORCH_NO_CUDA_MEMORY_CACHING"},
      {"nvidia", replayed_variable, "CUDA_MODULE_LOADING"},
      {"nvidia", replayed_variable, "CUDA_FORCE_PTX_JIT"},

      {"arm", device_node_prefix, "mali"},
      {"arm", device_node, "dma_heap"},
      {"arm", kernel_log_mark, "mali"},

      {"qualcomm", device_node_prefix, "kgsl"},
      {"qualcomm", kernel_log_mark, "kgsl"},
      {"qualcomm", kernel_log_mark, "adreno"},

      {"vivante", device_node, "galcore"},
  };
}

}  // namespace

std::span<const Quirk> quirks(QuirkKind kind) {
  static const std::vector<Quirk> by_kind = [] {
    std::vector<Quirk> rows = quirk_table();
    std::ranges::stable_sort(rows, {}, &Quirk::kind);
    return rows;
  }();
  const auto [first, last] =
      std::equal_range(by_kind.begin(), by_kind.end(), Quirk{.kind = kind},
                       [](const Quirk& one, const Quirk& other) { return one.kind < other.kind; });
  return {first, last};
}

bool is_quirk(QuirkKind kind, std::string_view text) {
  return std::ranges::count(quirks(kind), text, &Quirk::text) != 0;
}

bool begins_with_quirk(QuirkKind kind, std::string_view text) {
  return std::ranges::any_of(quirks(kind), [&](const Quirk& quirk) { return text.starts_with(quirk.text); });
}

bool are_independent(std::string_view first_platform, std::string_view second_platform) {
  const auto back_end_of = [](std::string_view platform) {
    const std::span<const Quirk> rows = quirks(QuirkKind::shared_back_end);
    const auto row = std::ranges::find(rows, platform, &Quirk::text);
    return row == rows.end() ? platform : row->driver;
  };
  return back_end_of(first_platform) != back_end_of(second_platform);
}

bool has_quirk(const Device& device, QuirkKind kind) {
  return std::ranges::any_of(quirks(QuirkKind::platform_name), [&](const Quirk& platform) {
    return platform.text == device.platform_name &&
           std::ranges::count(quirks(kind), platform.driver, &Quirk::driver) != 0;
  });
}

}  // namespace clrepro
