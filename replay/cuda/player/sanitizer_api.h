// The part of NVIDIA's Sanitizer API that makes a module's kernels call the functions of patches/patches.h.
// Its headers come with compute-sanitizer alone, so the build does without them.
#pragma once

#include <map>

#include "format/cuda/driver.h"

namespace clrepro::cuda {

class SanitizerApi {
 public:
  /// A process can have only one, which must be made before the driver is started. Throws Obstacle.
  static SanitizerApi& of_this_process(const std::string& library);
  SanitizerApi(const SanitizerApi&) = delete;
  SanitizerApi& operator=(const SanitizerApi&) = delete;

  /// Once there is a context. Throws Obstacle.
  void load_patches(const std::string& cubin);
  /// False if the module's code cannot be patched.
  bool patch(CUmodule module, bool for_races) const;
  void unpatch(CUmodule module) const;
  /// For the function's next launches; zero for none.
  void set_watch(CUfunction function, CUdeviceptr watch) const;
  std::uint64_t first_instruction(CUmodule module, const std::string& symbol) const;
  /// As the driver has compiled or unpacked it; empty unless it has lines.
  std::string_view cubin_with_lines(CUmodule module) const;

 private:
  explicit SanitizerApi(const std::string& library);
  /// False if the library lacks the function, or it fails.
  template <class... Args>
  bool call(const char* name, Args... args) const;
  static void on_resource(SanitizerApi* api, int domain, unsigned event, const void* data);

  void* const library_;
  bool has_patches_ = false;
  std::map<CUmodule, std::string> cubins_;
};

}  // namespace clrepro::cuda
