#include "replay/launch.h"

namespace clrepro {

Launch sandboxed(Launch launch, const RunFiles&, const std::filesystem::path&) {
  require_linux("--sandbox");
  return launch;
}

}  // namespace clrepro
