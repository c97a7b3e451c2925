#include "replay/backend.h"

namespace clrepro {

const PlayerBackend& opencl_players();
const PlayerBackend& cuda_players();

const PlayerBackend& player_backend(ApiName api) {
  return api == ApiName::cuda ? cuda_players() : opencl_players();
}

}  // namespace clrepro
