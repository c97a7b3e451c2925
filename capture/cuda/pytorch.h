// Follows the life of PyTorch's tensors, through the functions that its libraries call in each other.
#pragma once

namespace clrepro::cuda_layer {

/// Begins to, once PyTorch is loaded, and warns if its version is not known. No lock may be held.
void watch_pytorch();
/// Whether that has found PyTorch.
bool has_pytorch();

}  // namespace clrepro::cuda_layer
