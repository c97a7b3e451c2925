#include "capture/opencl/patching.h"

#include <algorithm>
#include <atomic>
#include <cstring>

#include "base/shared_memory.h"
#include "capture/opencl/guarding.h"
#include "capture/opencl/route.h"
#include "format/opencl/query.h"

namespace clrepro::layer {
namespace {

struct Patch {
  std::atomic<cl_icd_dispatch*> table;
  cl_icd_dispatch original;
  std::size_t size;
};
std::array<Patch, 16> patches;

/// Older drivers have shorter tables.
std::size_t table_size(int version) {
  if (version >= 300) return sizeof(cl_icd_dispatch);
  if (version >= 220) return offsetof(cl_icd_dispatch, clCreateBufferWithProperties);
  if (version >= 210) return offsetof(cl_icd_dispatch, clSetProgramReleaseCallback);
  if (version >= 200) return offsetof(cl_icd_dispatch, clCloneKernel);
  return version >= 120 ? offsetof(cl_icd_dispatch, clCreateCommandQueueWithProperties)
                        : offsetof(cl_icd_dispatch, clCreateSubDevices);
}

void patch_driver(cl_platform_id platform) {
  auto* table = *reinterpret_cast<cl_icd_dispatch**>(platform);
  auto* patch =
      std::ranges::find_if(patches, [&](const Patch& other) { return !other.table || other.table == table; });
  if (patch == patches.end() || patch->table) return;
  const std::string text =
      ask_text(table->clGetPlatformInfo, platform, CL_PLATFORM_VERSION);  // "OpenCL 3.0 ..."
  const int version = text.size() >= 10 ? (text[7] - '0') * 100 + (text[9] - '0') * 10 : 100;
  patch->size = table_size(version);
  if (!make_writable(table, patch->size)) return;
  std::memcpy(&patch->original, table, patch->size);
  patch->table = table;
  install_stand_ins(*table, guarded(patch->original), version);
}

}  // namespace

void patch_platforms(clIcdGetPlatformIDsKHR_fn list) {
  std::array<cl_platform_id, patches.size()> platforms{};
  cl_uint count = 0;
  if (list && list(0, nullptr, &count) == CL_SUCCESS &&
      list(std::min<cl_uint>(count, platforms.size()), platforms.data(), nullptr) == CL_SUCCESS)
    for (cl_platform_id platform : platforms)
      if (platform) patch_driver(platform);
}

void undo_patches() {
  for (Patch& patch : patches)
    if (patch.table) std::memcpy(patch.table, &patch.original, patch.size);
}

const cl_icd_dispatch* unpatched(const void* dispatch_table) {
  const auto* patch =
      std::ranges::find_if(patches, [&](const Patch& at) { return at.table == dispatch_table; });
  return dispatch_table && patch != patches.end() ? &patch->original : nullptr;
}

}  // namespace clrepro::layer
