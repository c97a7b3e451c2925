// Reads and changes the image that an OpenCL call makes.
#pragma once

#include "model/api.h"

namespace clrepro::opencl {

/// Nothing for a call that makes no image, or one of a format that is not known.
std::optional<ImageShape> image_made_by(const Call& creation);

/// Also makes the pitches tight.
void set_image_region(Call& creation, const Triple& region);

}  // namespace clrepro::opencl
