#include "capture/linux/opencl/loader_variables.h"

#include <fmt/core.h>

#include "capture/variables.h"

namespace clrepro {

void add_opencl_layer(Launch& launch) {
  const std::string layer = shipped_file("libclrepro-layer.so");
  if (layer.find(':') != std::string::npos)
    throw Error(fmt::format("the OpenCL loader cannot take {}, for its colon; move clrepro", layer));
  // Nearest to the driver, the layer sees what other layers make of the application's calls.
  const std::string layers = variable::is_set("OPENCL_LAYERS")
                                 ? fmt::format("{}:{}", layer, variable::text("OPENCL_LAYERS"))
                                 : layer;
  const std::string drivers = variable::is_set("OCL_ICD_FILENAMES")
                                  ? fmt::format("{}:{}", variable::text("OCL_ICD_FILENAMES"), layer)
                                  : layer;
  launch.environment.insert({{"OPENCL_LAYERS", layers},
                             {variable::layers, layers != layer ? std::optional(layers) : std::nullopt},
                             {"OCL_ICD_FILENAMES", drivers},
                             {variable::drivers, drivers != layer ? std::optional(drivers) : std::nullopt}});
}

}  // namespace clrepro
