// Reads the application's property lists.
#pragma once

#include <optional>
#include <vector>

#include "format/api/invoke.h"

namespace clrepro::layer {

struct Invocation;

/// Without the final zero, and without the keys that name objects of another API. Nothing if it cannot be
/// read.
std::optional<std::vector<Word>> read_properties(const Invocation& call);

/// Zero if the key is absent.
Word property_value(const Invocation& call, Word key);

}  // namespace clrepro::layer
