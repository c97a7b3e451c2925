// Finds the index that makes a launch fail. Nothing shows what a compiled kernel reads, so this tries: the
// launch must pass once that number is zero.
#pragma once

#include "analysis/explain/cuda/checks.h"
#include "model/state/kernel_arguments.h"

namespace clrepro::cuda {

struct BadValue {
  KernelArgument argument;
  std::uint64_t element = 0;  ///< the first that has the value
  std::string bytes;
  std::uint64_t zeroed = 0;  ///< the elements that had to be zero: those with the value, and any further out
};

/// `alone` is a failing launch with its snapshot. Nothing unless one argument's value is the clear cause.
std::optional<BadValue> find_bad_value(const Inquiry& inquiry, Checks& checks, const Trace& alone);

}  // namespace clrepro::cuda
