// Lets the layer's stack traces pass through the audit library, whose stand-ins lie between the application
// and the layer.
#pragma once

namespace clrepro::cuda_layer {

/// `code` is any function of the audit library. Only the first call does anything, and no call waits for
/// another, since the caller may hold the loader's lock.
void register_audit_frames(const void* code);

}  // namespace clrepro::cuda_layer
