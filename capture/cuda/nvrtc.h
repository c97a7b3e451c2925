// Remembers what NVRTC has compiled, so that a module keeps the source and options behind its image.
#pragma once

#include <optional>

#include "capture/cuda/route.h"
#include "capture/layer/channel.h"

namespace clrepro::cuda_layer {

/// For any of the functions of NVRTC that audit.cpp lists.
Word intercept_nvrtc(const Route& route, const Words& words);

/// Adds the image's origin, as model/programs/build_steps.h describes one, or Null.
void add_nvrtc_origin(layer::Channel& channel, layer::Payload& message, std::string_view image);

/// Nothing if the memory there ends before the image does.
std::optional<std::string_view> readable_image(const char* image);

}  // namespace clrepro::cuda_layer
