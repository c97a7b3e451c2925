#include "format/status.h"

namespace clrepro {

extern const ApiDescription opencl_description;
extern const ApiDescription cuda_description;

const ApiDescription& describe(ApiName api) {
  return api == ApiName::cuda ? cuda_description : opencl_description;
}

}  // namespace clrepro
