// The three ways into an application: as a layer; as a driver without platforms, for a loader that ignores
// layers; and through `clrepro attach`. The last two patch the real drivers' dispatch tables.
#pragma once

namespace clrepro {

bool is_patched(const void* dispatch_table);

}  // namespace clrepro
