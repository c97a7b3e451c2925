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

/// `launch` in a sandbox, with nothing of the user's but these files.
Launch sandboxed(Launch launch, const RunFiles& files, const std::filesystem::path& scratch);

/// Where in `scratch` the driver that was named by its path is noted for the loader.
inline constexpr const char* chosen_driver_file = "vendors/chosen.icd";

/// Whether this build has the CUDA layer and player.
bool has_cuda_support();

}  // namespace clrepro
