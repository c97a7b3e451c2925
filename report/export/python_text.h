// The pieces of a repro.py that are the same for every API. It imports numpy as np.
#pragma once

#include "format/trace.h"
#include "model/state/kernel_arguments.h"

namespace clrepro::python {

inline constexpr std::uint64_t largest_array = std::uint64_t{1} << 30;  ///< in bytes

std::string string(std::string_view text);
/// In triple quotes, with its lines.
std::string long_string(const std::string& text);
/// A scalar or an array of numpy's with these bytes.
std::string numbers(std::string_view bytes, ElementType declared);
/// Statements that make an array of zeros and set its few other numbers. Throws Error if there are more.
std::string array_lines(std::string_view name, const KernelArgument& argument, std::string_view bytes);

/// Its position. Throws Error unless the trace has exactly one launch, and no failure that a script would not
/// show.
std::size_t only_launch_of(const Trace& trace);

}  // namespace clrepro::python
