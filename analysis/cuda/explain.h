// `explain` for CUDA traces, by the same rules of evidence.
#pragma once

#include "analysis/explain.h"

namespace clrepro::cuda {

Explanation explain(const std::filesystem::path& trace, const ExplainOptions& options);

}  // namespace clrepro::cuda
