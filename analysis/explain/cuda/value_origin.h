// Finds the command that wrote a value, by reading it before and after each one that could have.
#pragma once

#include "analysis/explain/cuda/bad_value.h"

namespace clrepro::cuda {

/// From the launch at this position back to the launch or the upload that wrote the value, through any
/// copies, and into the trace of a rank that sent it.
std::vector<ChainStep> origin_of(const Inquiry& inquiry, std::size_t launch, const BadValue& value);

/// For an assert on NaNs: the step of the launch that made the first, if the last launches have written any.
std::optional<ChainStep> origin_of_nans(const Inquiry& inquiry, std::size_t launch, Evidence& facts);

}  // namespace clrepro::cuda
