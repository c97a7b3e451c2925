// A player's command line and environment.
#pragma once

#include <filesystem>

#include "replay/protocol.h"

namespace clrepro {

namespace cuda {
/// The argument of a player that is started ahead of its job.
inline constexpr const char* load_driver_first = "--load-driver";
}  // namespace cuda

/// How to start a player for traces with this metadata. `scratch` is the player's own folder.
Launch player_launch(const RunOptions& options, const Metadata& recorded,
                     const std::filesystem::path& scratch);

/// Whether this build has the CUDA layer and player.
bool has_cuda_support();

}  // namespace clrepro
