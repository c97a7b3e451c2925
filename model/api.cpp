#include "model/api.h"

#include <fmt/core.h>

#include "base/files.h"

namespace clrepro {

void require_opencl(const Metadata& metadata, std::string_view feature) {
  if (metadata.api != ApiName::opencl)
    throw Error(fmt::format("{} does not work on {} traces yet", feature, name_of(metadata.api)));
}

}  // namespace clrepro
