// The OpenCL C that a rewritten program begins with: the tests that its accesses call.
#pragma once

#include <string>

namespace clrepro::opencl {

/// The bits of the `how` that a test is given. The alignment's mask, or an image's Channels, begins at bit 8.
enum AccessBits : unsigned { reading = 1, writing = 2, must_be_found = 4, of_image = 8, is_clamped = 16 };

/// `has_generic_pointers` makes all addresses those of the generic address space.
std::string checking_runtime(bool has_generic_pointers, bool has_copies);

}  // namespace clrepro::opencl
