// Works out constant expressions of integers.
#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "source/words.h"

namespace clrepro::source {

/// In a preprocessor's condition, a name that is no macro counts as zero.
enum class UnknownNames : bool { fail, zero };

/// In 64 bits, wrapping. Nothing for any other sort of expression, and for a division by zero.
std::optional<std::int64_t> evaluate(std::span<const Word> words, UnknownNames names);

}  // namespace clrepro::source
