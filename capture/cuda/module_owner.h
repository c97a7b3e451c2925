// Finds out which installed library a module belongs to. Its kernels' names often do not tell.
#pragma once

#include <string>

namespace clrepro::cuda_layer {

/// The path of the file whose read-only part holds the address; empty if there is none. The program's own
/// file is "/proc/self/exe".
std::string file_with_constant(const void* address);

/// "PyTorch", "cuBLAS", or the name of a Python package; empty for the application's own code. `image` is
/// being loaded by this thread, which must hold no lock of the layer's.
std::string owner_of_module(const void* image);

}  // namespace clrepro::cuda_layer
