#include "capture/cuda/modules.h"

#include "base/probe.h"
#include "capture/cuda/module_owner.h"
#include "capture/cuda/nvrtc.h"
#include "format/cuda/image.h"
#include "format/limits.h"

namespace clrepro::cuda_layer {
namespace {

/// What nvcc puts around a fatbin.
struct Wrapper {
  std::uint32_t magic;
  std::uint32_t version;
  const char* fatbin;
  const char* const* unlinked;  ///< in the second version
};

}  // namespace

const char* Modules::unwrapped(const void* image) {
  const auto* wrapper = static_cast<const Wrapper*>(image);
  const bool is_wrapper = readable_now(word(image), sizeof(Wrapper)) && wrapper->magic == 0x466243B1;
  return is_wrapper ? wrapper->fatbin : static_cast<const char*>(image);
}

void Modules::enter_load(const char* image) {
  const auto bytes = readable_image(image);
  if (bytes && bytes->size() > max_whole_size)
    log_.note_gap("a module's image is larger than 256 MiB, and is left out");
  const AddValue add_image = [&](Payload& message) {
    if (!bytes || bytes->size() > max_whole_size) return message.add_invalid(word(image));
    message.add(Tag::list, 1);
    log_.channel.add_data(message, word(image), Extent::linear(bytes->size()), layer::Chunking::as_source);
  };
  const AddValue add_origin = [&](Payload& message) {
    add_nvrtc_origin(log_.channel, message, bytes.value_or(""));
  };
  log_.enter(Row::ModuleLoadData, add_image, add_origin);
}

CUresult Modules::load(void* const* handle, const void* image, bool is_library,
                       const std::function<CUresult()>& load) {
  const char* const bytes = unwrapped(image);
  // A constant stays as it is for as long as its module is loaded.
  const bool can_wait = bytes != image || !file_with_constant(bytes).empty();
  if (!can_wait) enter_load(bytes);
  const CUresult status = load();
  if (can_wait && status != CUDA_SUCCESS) enter_load(bytes);
  const ObjectId id = can_wait ? ObjectId{} : log_.new_id();
  if (!can_wait || status != CUDA_SUCCESS) log_.leave(Row::ModuleLoadData, status, id);
  if (status != CUDA_SUCCESS) return status;
  const auto* const wrapper = bytes != image ? static_cast<const Wrapper*>(image) : nullptr;
  modules_[*handle] =
      &all_.emplace_back(Module{can_wait ? bytes : nullptr, id, is_library,
                                wrapper && wrapper->version == 2 ? wrapper->unlinked : nullptr});
  return status;
}

void Modules::start_afresh() {
  for (Module& module : all_) {
    module.unloaded |= !module.is_library;
    if (module.unloaded || module.id == ObjectId{}) continue;
    if (!module.image) {
      log_.note_gap("a library has outlived its context; in a replay its variables keep their values");
      continue;
    }
    module.id = {};
    for (auto& [name, kernel] : module.kernels) kernel.id = {};
  }
}

void Modules::unload(const void* handle) {
  if (Module* known = module(handle)) known->unloaded = true;
}

void Modules::add_alias(const void* alias, const void* library) { modules_[alias] = module(library); }

Module* Modules::module(const void* handle) {
  const auto found = modules_.find(handle);
  return found == modules_.end() || !found->second || found->second->unloaded ? nullptr : found->second;
}

Kernel* Modules::add_kernel(const void* handle, const void* owner, const char* name) {
  Module* const known = module(owner);
  return kernels_[handle] =
             known ? &known->kernels.try_emplace(name, Kernel{known, name}).first->second : nullptr;
}

void Modules::add_function(const void* function, const void* kernel) {
  Kernel* const known = kernels_[kernel];
  kernels_[function] = known;
}

/// cuFFT gets its functions from a table of the driver's, and a graph gives out those of a library's kernels.
Kernel* Modules::ask_driver(CUfunction function) {
  CUmodule owner = nullptr;
  const char* name = nullptr;
  if (driver_.cuFuncGetName(&name, function) != CUDA_SUCCESS) return nullptr;
  if (driver_.cuFuncGetModule(&owner, function) == CUDA_SUCCESS && module(owner))
    return add_kernel(function, owner, name);
  for (Module& library : all_) {
    const auto named = library.kernels.find(name);
    CUfunction its = nullptr;
    if (!library.unloaded && named != library.kernels.end() && named->second.of_library &&
        driver_.cuKernelGetFunction(&its, named->second.of_library) == CUDA_SUCCESS && its == function)
      return kernels_[function] = &named->second;
  }
  return nullptr;
}

Kernel* Modules::kernel(const void* handle) {
  auto* const function = static_cast<CUfunction>(const_cast<void*>(handle));
  const auto found = kernels_.find(handle);
  Kernel* known = found == kernels_.end() ? nullptr : found->second;
  if (!known || known->module->unloaded) known = handle ? ask_driver(function) : nullptr;
  if (!known || known->parameters) return known;
  known->parameters.emplace();
  for (std::size_t offset = 0, size = 0;; known->parameters->emplace_back(offset, size)) {
    const std::size_t index = known->parameters->size();
    const CUresult status = known->of_library
                                ? driver_.cuKernelGetParamInfo(known->of_library, index, &offset, &size)
                                : driver_.cuFuncGetParamInfo(function, index, &offset, &size);
    if (status != CUDA_SUCCESS) return known;
  }
}

// nvcc links only for the architectures that it is given. For any other, the driver links the files' PTX.
std::string Modules::linked_for_this_gpu(const Module& module) const {
  CUdevice device = 0;
  if (!module.unlinked || driver_.cuCtxGetDevice(&device) != CUDA_SUCCESS) return "";
  const auto parts =
      cuda::parts_of(readable_image(module.image).value_or("")).value_or(std::vector<cuda::ImagePart>());
  const auto runs_here = [&](const cuda::ImagePart& part) {
    return part.runs_on(driver_.architecture(device));
  };
  CUlinkState linker = nullptr;
  if (std::ranges::any_of(parts, runs_here) ||
      driver_.cuLinkCreate(0, nullptr, nullptr, &linker) != CUDA_SUCCESS)
    return "";
  for (const char* const* file = module.unlinked; *file; ++file)
    driver_.cuLinkAddData(linker, CU_JIT_INPUT_FATBINARY, const_cast<char*>(*file),
                          readable_image(*file).value_or("").size(), nullptr, 0, nullptr, nullptr);
  void* cubin = nullptr;
  std::size_t size = 0;
  std::string linked;
  if (driver_.cuLinkComplete(linker, &cubin, &size) == CUDA_SUCCESS)
    linked.assign(static_cast<const char*>(cubin), size);
  driver_.cuLinkDestroy(linker);
  return linked;
}

ObjectId Modules::id_of(Module& module) {
  if (module.id != ObjectId{}) return module.id;
  const std::string linked = linked_for_this_gpu(module);
  enter_load(linked.empty() ? module.image : linked.c_str());
  log_.leave(Row::ModuleLoadData, CUDA_SUCCESS, module.id = log_.new_id());
  return module.id;
}

ObjectId Modules::id_of(Kernel& kernel) {
  if (kernel.id != ObjectId{}) return kernel.id;
  const ObjectId module = id_of(*kernel.module);
  const std::string_view name = kernel.name;
  kernel.id = log_.new_id();
  if (const std::string_view owner = kernel.module->owner; !owner.empty())
    log_.pretend_making(kernel.id, Row::ModuleGetFunction_of_library, module, name, owner);
  else
    log_.pretend_making(kernel.id, Row::ModuleGetFunction, module, name);
  for (const auto& [attribute, value] : kernel.attributes)
    log_.pretend(Row::FuncSetAttribute, kernel.id, attribute, static_cast<std::uint32_t>(value));
  return kernel.id;
}

}  // namespace clrepro::cuda_layer
