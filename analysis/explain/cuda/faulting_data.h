// Finds the data on which a launch faults, and says whose it is.
#pragma once

#include "analysis/explain/cuda/checks.h"

namespace clrepro::cuda {

/// The minimizer has put its data in the place of earlier launches, so it says nothing of where a value came
/// from.
bool has_snapshot(const Metadata& metadata);

/// From the value that the launch fails on, or the first NaN before it, back to what wrote that.
std::vector<ChainStep> chain_behind(const Inquiry& inquiry, Checks& checks, std::size_t launch,
                                    Evidence& facts);

/// Says how far the data on which the launch faults is known to be the application's.
void weigh_data(const Inquiry& inquiry, Evidence& facts, const std::function<bool()>& faults_on_hosts_data);

}  // namespace clrepro::cuda
