// What OpenCL calls ask for through flags and property lists.
#pragma once

#include <optional>

#include "format/call.h"

namespace clrepro::opencl {

std::optional<std::uint64_t> property_in(const Value& list, std::uint64_t key);

/// The CL_QUEUE_PROPERTIES that a call which makes a queue asks for.
std::uint64_t queue_flags(const Call& creation);

}  // namespace clrepro::opencl
