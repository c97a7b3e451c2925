#include "report/export/export.h"

namespace clrepro {

namespace opencl {
const ExportBackend& exporter();
}
namespace cuda {
const ExportBackend& exporter();
}

const ExportBackend& export_backend(ApiName api) {
  return api == ApiName::cuda ? cuda::exporter() : opencl::exporter();
}

}  // namespace clrepro
