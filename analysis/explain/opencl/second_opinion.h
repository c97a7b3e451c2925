// What it takes to ask another device about a launch that the chain has looked into.
#pragma once

#include "analysis/explain/chain.h"

namespace clrepro::opencl {

/// For an opinion that takes a run of all the launches before the guilty one.
inline constexpr Seconds second_opinion_limit{8};

/// The launch alone, cut down to the group of its traced work-item; nothing if that depends on other groups.
std::optional<Trace> work_group_of(const TracedLaunch& traced);

/// Whether the launch's data may come from other launches, or from a checkpoint.
bool follows_other_launches(const Trace& trace, std::uint64_t launch);

/// Those that the user has named, or else one real driver that shares no compiler with the suspect.
std::vector<std::string> independent_devices(const Inquiry& inquiry, const std::string& own_platform);

}  // namespace clrepro::opencl
