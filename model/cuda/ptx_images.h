// Gets at the PTX inside modules, which is the only code that the driver can compile without its optimizer.
#pragma once

#include "format/cuda/image.h"
#include "format/trace.h"

namespace clrepro::cuda {

/// An image of that part of a fatbin alone. PTX becomes text, unless a toolkit before CUDA 13 has compressed
/// it.
std::string image_of_part(std::string_view fatbin, const ImagePart& part);

/// An image with nothing but the PTX that this GPU would take of a module's image. Nothing if it has none, or
/// beside its cubin so much that compiling it would take minutes.
std::optional<std::string> ptx_in(std::string image, const Device* gpu);
/// The same for a call that loads a module, and the trace's GPU.
std::optional<std::string> ptx_of_module(const Trace& trace, const Call& load);

/// The trace with that image for the module.
Trace with_ptx(Trace trace, ObjectId module);

}  // namespace clrepro::cuda
