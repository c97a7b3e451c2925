// Reads the application's property lists.
#pragma once

#include <optional>
#include <vector>

#include "format/api/invoke.h"

namespace clrepro::layer {

/// Without the final zero, and without the keys that name objects of another API. Nothing if it cannot be
/// read.
std::optional<std::vector<Word>> read_properties(Word address);

/// Zero if the key is absent.
Word property_value(Word address, Word key);

}  // namespace clrepro::layer
