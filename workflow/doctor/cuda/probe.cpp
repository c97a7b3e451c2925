#include "base/system.h"
#include "model/cuda/calls.h"
#include "replay/backend.h"
#include "replay/cuda/access_check.h"
#include "tools/cuda/sanitizer.h"
#include "tools/cuda/toolkit.h"
#include "workflow/doctor/backend.h"

namespace clrepro {

extern constinit const DoctorBackend cuda_doctor = {
    [](const Device&) {
      Trace trace{.metadata = {.outcome = {.signature = {.kind = OutcomeKind::ok}}, .api = ApiName::cuda}};
      trace.append(cuda::make_call(cuda::Row::CtxSynchronize));
      return trace;
    },
    "nvidia-smi",
    [] {
      return std::string("the loader ignores LD_AUDIT, through which the layer gets into a CUDA program");
    },
    [](bool has_devices) -> std::vector<Checkup> {
      if (!on_windows && !player_backend(ApiName::cuda).is_built())
        return {{"CUDA", false, false, "this build was made without the CUDA headers"}};
      if (!has_devices) return {};
      const std::string obstacle = cuda::why_accesses_cannot_be_seen();
      return {
          {"Sanitizer API", obstacle.empty(), false,
           obstacle.empty() ? cuda::find_sanitizer_api().value().string()
                            : "--check sees few of a CUDA kernel's accesses, since " + obstacle},
          check_program("compute-sanitizer", cuda::find_sanitizer(),
                        "a CUDA kernel's faulting access and line are not found",
                        {.conda = "cuda-sanitizer-api", .pip = "nvidia-cuda-sanitizer-api"}),
          check_program("nvcc", cuda::find_toolkit_program("nvcc"), "--source cannot shrink a kernel's code",
                        {.conda = "cuda-nvcc", .pip = "nvidia-cuda-nvcc"})};
    }};

}  // namespace clrepro
