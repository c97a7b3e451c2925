#include "minimizer/registry.h"

#include "minimizer/cuda/fault_keeper.h"
#include "minimizer/opencl/kernel_checker.h"

namespace clrepro {

std::span<const Pass> all_passes(ApiName api) {
  using enum Pass::Property;
#define PASS(name, stage, properties) {#name, Stage::stage, properties, passes::name},
  static const std::vector<Pass> for_opencl = {
#include "minimizer/opencl/passes.def"
  };
  static const std::vector<Pass> for_cuda = {
#include "minimizer/cuda/passes.def"
  };
#undef PASS
  return api == ApiName::cuda ? for_cuda : for_opencl;
}

std::unique_ptr<ValidityChecker> checker_for(ApiName api, const Baseline& baseline, SearchRunner& runner) {
  if (api == ApiName::cuda) return std::make_unique<cuda::FaultKeeper>(baseline, runner);
  return std::make_unique<KernelChecker>(baseline, runner, KernelChecker::installed_tools(baseline.device));
}

}  // namespace clrepro
