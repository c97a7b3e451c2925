#include "analysis/backend.h"
#include "analysis/sources/cuda/modules.h"

namespace clrepro {

namespace opencl {
void gather(Inquiry& inquiry, Evidence& facts);
}
namespace cuda {
void gather(Inquiry& inquiry, Evidence& facts);
}

AnalysisBackend analysis_backend(ApiName api) {
  if (api == ApiName::cuda) return {cuda::gather, cuda::with_edited_modules};
  return {opencl::gather, with_edited_files};
}

}  // namespace clrepro
