// Modules, libraries, kernels and launches.
#include <fstream>

#include "base/probe.h"
#include "capture/cuda/hooks.h"
#include "capture/cuda/module_owner.h"
#include "capture/cuda/nvrtc.h"
#include "format/cuda/image.h"

namespace clrepro::cuda_layer {
namespace {

CUresult load_image(Invocation& call, void** handle, const void* image) {
  const bool is_library = std::string_view(call.route.name).starts_with("cuLibrary");
  Recording& recording = call.recording;
  recording.mutex.unlock();
  std::string owner = owner_of_module(Modules::unwrapped(image));
  recording.mutex.lock();
  const CUresult status = recording.modules.load(handle, image, is_library, call.forwarder());
  if (status == CUDA_SUCCESS) recording.modules.module(*handle)->owner = std::move(owner);
  return status;
}

/// The options of a cubin change nothing, and most are only about the compiler's log.
CUresult load_with_options(Invocation& call, void** handle, const void* image, unsigned count,
                           const CUjit_option* options) {
  const auto changes_code = [](CUjit_option option) {
    return option == CU_JIT_MAX_REGISTERS || option == CU_JIT_THREADS_PER_BLOCK ||
           option == CU_JIT_OPTIMIZATION_LEVEL || option == CU_JIT_GENERATE_DEBUG_INFO ||
           option == CU_JIT_FAST_COMPILE;
  };
  if (count != 0 && readable(word(options), count * sizeof *options) &&
      std::any_of(options, options + count, changes_code) &&
      cuda::file_ending(readable_image(static_cast<const char*>(image)).value_or("")) == "ptx")
    call.recording.log.note_gap(
        "PTX was compiled with options that change its code; a replay compiles it without them");
  return load_image(call, handle, image);
}

CUresult load_library(Invocation& call, void** handle, const void* image, const CUjit_option* options, void**,
                      unsigned count) {
  return load_with_options(call, handle, image, count, options);
}

CUresult load_file(Invocation& call, void** handle, const char* path) {
  std::ifstream file(std::string(readable_text(word(path)).value_or("")), std::ios::binary);
  const std::string image(std::istreambuf_iterator<char>(file), {});
  return image.empty() ? call.forward() : load_image(call, handle, image.c_str());
}

CUresult unload(Invocation& call, const void* handle) {
  call.recording.modules.unload(handle);
  return call.forward();
}

template <class Note>
CUresult note_success(Invocation& call, const Note& note) {
  const CUresult status = call.forward();
  if (status == CUDA_SUCCESS) note(call.recording.modules);
  return status;
}

CUresult get_function(Invocation& call, CUfunction* function, CUmodule module, const char* name) {
  return note_success(call, [&](Modules& modules) { modules.add_kernel(*function, module, name); });
}

CUresult get_kernel(Invocation& call, CUkernel* kernel, CUlibrary library, const char* name) {
  return note_success(call, [&](Modules& modules) {
    if (Kernel* known = modules.add_kernel(*kernel, library, name)) known->of_library = *kernel;
  });
}

CUresult list_kernels(Invocation& call, CUkernel* kernels, unsigned count, CUlibrary library) {
  return note_success(call, [&](Modules& modules) {
    unsigned there = 0;
    call.recording.driver.cuLibraryGetKernelCount(&there, library);
    for (CUkernel kernel : std::span(kernels, std::min(count, there)))
      if (const char* name = nullptr; call.recording.driver.cuKernelGetName(&name, kernel) == CUDA_SUCCESS)
        if (Kernel* known = modules.add_kernel(kernel, library, name)) known->of_library = kernel;
  });
}

CUresult get_kernels_function(Invocation& call, CUfunction* function, CUkernel kernel) {
  return note_success(call, [&](Modules& modules) { modules.add_function(*function, kernel); });
}

CUresult get_librarys_module(Invocation& call, CUmodule* module, CUlibrary library) {
  return note_success(call, [&](Modules& modules) { modules.add_alias(*module, library); });
}

/// The application may ask for only one of the address and the size.
CUresult get_variable(Invocation& call, CUdeviceptr* address, std::size_t* size, const void* owner,
                      const char* name) {
  return note_success(call, [&](Modules& modules) {
    Module* const module = modules.module(owner);
    if (!address || !module) return;
    std::size_t bytes = size ? *size : 0;
    if (!size) invoke(call.route.function, {0, word(&bytes), word(owner), word(name)});
    call.recording.memory.add_variable(*module, name, *address, bytes);
  });
}

CUresult set_attribute(Invocation& call, const void* function, int attribute, int value) {
  Kernel* const kernel = call.recording.modules.kernel(function);
  const CUresult status = call.forward();
  if (kernel && status != CUDA_SUCCESS) {
    call.recording.log.enter(Row::FuncSetAttribute, call.recording.modules.id_of(*kernel), attribute,
                             static_cast<std::uint32_t>(value));
    call.recording.log.leave(status);
  }
  if (!kernel || status != CUDA_SUCCESS) return status;
  const auto [known, is_new] = kernel->attributes.try_emplace(attribute, value);
  if ((std::exchange(known->second, value) != value || is_new) && kernel->id != ObjectId{})
    call.recording.log.pretend(Row::FuncSetAttribute, kernel->id, attribute,
                               static_cast<std::uint32_t>(value));
  return status;
}

CUresult set_kernel_attribute(Invocation& call, int attribute, int value, CUkernel kernel) {
  return set_attribute(call, kernel, attribute, value);
}

CUresult set_limit(Invocation& call, unsigned limit, std::size_t value) {
  const CUresult status = call.record_as(Row::CtxSetLimit, limit, value);
  if (status == CUDA_SUCCESS) call.recording.limits[limit] = value;
  return status;
}

CUresult capture_launch(Invocation& call, const Launch& launch) {
  call.recording.tensors.note_capture(launch);
  return call.forward();
}

template <bool cooperative>
CUresult launch_kernel(Invocation& call, const void* function, unsigned grid_x, unsigned grid_y,
                       unsigned grid_z, unsigned block_x, unsigned block_y, unsigned block_z,
                       unsigned shared_size, CUstream stream, void** arguments, void** extra) {
  Launch launch = launch_of(call.recording, function, {grid_x, grid_y, grid_z}, {block_x, block_y, block_z},
                            shared_size, arguments, cooperative ? nullptr : extra);
  if (call.is_capturing(stream)) return capture_launch(call, launch);
  if (cooperative)
    add_attribute(call.recording, launch,
                  {.id = CU_LAUNCH_ATTRIBUTE_COOPERATIVE, .value = {.cooperative = 1}});
  return record(call.recording, launch, call.stream_id(stream), call.forwarder());
}

CUresult launch_configured(Invocation& call, const CUlaunchConfig* config, const void* function,
                           void** arguments, void** extra) {
  if (!readable(word(config), sizeof *config)) return call.forward();
  Launch launch = launch_of(call.recording, function, {config->gridDimX, config->gridDimY, config->gridDimZ},
                            {config->blockDimX, config->blockDimY, config->blockDimZ}, config->sharedMemBytes,
                            arguments, extra);
  if (call.is_capturing(config->hStream)) return capture_launch(call, launch);
  if (const std::span attributes(config->attrs, config->numAttrs);
      readable(word(config->attrs), attributes.size_bytes()))
    for (const CUlaunchAttribute& attribute : attributes) add_attribute(call.recording, launch, attribute);
  return record(call.recording, launch, call.stream_id(config->hStream), call.forwarder());
}

}  // namespace

std::vector<Hook> kernel_hooks() {
  return {hook<load_image>("cuModuleLoadData"),
          hook<load_with_options>("cuModuleLoadDataEx"),
          hook<load_image>("cuModuleLoadFatBinary"),
          hook<load_library>("cuLibraryLoadData"),
          hook<note_refusal<Row::LinkAddData>>("cuLinkAddData"),
          hook<note_refusal<Row::LinkAddData>>("cuLinkAddFile"),
          hook<note_refusal<Row::LinkComplete>>("cuLinkComplete"),
          hook<note_refusal<Row::TensorMapEncodeTiled>>("cuTensorMapEncodeTiled"),
          hook<note_refusal<Row::TensorMapEncodeIm2col>>("cuTensorMapEncodeIm2col"),
          hook<note_refusal<Row::TensorMapEncodeIm2col>>("cuTensorMapEncodeIm2colWide"),
          hook<load_file>("cuModuleLoad"),
          hook<load_file>("cuLibraryLoadFromFile"),
          hook<unload>("cuModuleUnload"),
          hook<unload>("cuLibraryUnload"),
          hook<get_function>("cuModuleGetFunction"),
          hook<get_kernel>("cuLibraryGetKernel"),
          hook<list_kernels>("cuLibraryEnumerateKernels"),
          hook<get_kernels_function>("cuKernelGetFunction"),
          hook<get_librarys_module>("cuLibraryGetModule"),
          hook<get_variable>("cuModuleGetGlobal", wide_since),
          hook<get_variable>("cuLibraryGetGlobal"),
          hook<set_attribute>("cuFuncSetAttribute"),
          hook<set_kernel_attribute>("cuKernelSetAttribute"),
          hook<set_limit>("cuCtxSetLimit"),
          launching(hook<launch_kernel<false>>("cuLaunchKernel")),
          launching(hook<launch_kernel<true>>("cuLaunchCooperativeKernel")),
          launching(hook<launch_configured>("cuLaunchKernelEx"))};
}

}  // namespace clrepro::cuda_layer
