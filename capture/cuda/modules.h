// Modules, libraries and their kernels. A framework loads far more than it launches, so a kernel enters the
// trace at its first use, and with it an image that lies in one of the application's files.
#pragma once

#include <deque>
#include <map>
#include <unordered_map>

#include "capture/cuda/log.h"

namespace clrepro::cuda_layer {

struct Module;

struct Kernel {
  Module* module = nullptr;
  std::string name;
  CUkernel of_library = nullptr;
  ObjectId id{};                       ///< once it is in the trace
  std::map<int, int> attributes = {};  ///< that were set before then
  std::optional<std::vector<std::pair<std::size_t, std::size_t>>> parameters = {};  ///< offsets and sizes
};

struct Module {
  const char* image = nullptr;  ///< null if the application may have freed it
  ObjectId id{};
  bool is_library = false;  ///< which outlives a context
  /// Of separately compiled code: the fatbins of its files, up to a null.
  const char* const* unlinked = nullptr;
  std::string owner = {};  ///< as `owner_of_module` gives it
  bool unloaded = false;
  std::map<std::string, Kernel, std::less<>> kernels = {};
};

class Modules {
 public:
  Modules(Log& log, const cuda::Driver& driver) : log_(log), driver_(driver) {}

  /// What nvcc's wrapper around an image holds, or else the image itself.
  static const char* unwrapped(const void* image);
  /// `load` makes the driver's call, and leaves a module or a library in `*handle`.
  CUresult load(void* const* handle, const void* image, bool is_library,
                const std::function<CUresult()>& load);
  /// After the context has ended. A library enters the trace again at its next use, with new variables.
  void start_afresh();
  void unload(const void* handle);
  void add_alias(const void* module, const void* library);
  Module* module(const void* handle);

  /// `handle` is a function, or a library's kernel.
  Kernel* add_kernel(const void* handle, const void* module, const char* name);
  void add_function(const void* function, const void* kernel);
  /// With its parameters. Null if it is from no module that the layer has seen.
  Kernel* kernel(const void* handle);

  // These put it into the trace if it is not there yet.
  ObjectId id_of(Module& module);
  ObjectId id_of(Kernel& kernel);

 private:
  void enter_load(const char* image);
  /// Empty if the module's own image runs on this GPU, or none can be made.
  std::string linked_for_this_gpu(const Module& module) const;
  Kernel* ask_driver(CUfunction function);

  Log& log_;
  const cuda::Driver& driver_;
  std::deque<Module> all_;
  std::unordered_map<const void*, Module*> modules_;
  std::unordered_map<const void*, Kernel*> kernels_;
};

}  // namespace clrepro::cuda_layer
