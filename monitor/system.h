// Describes this machine, leaving out what names it or its user.
#pragma once

#include "format/metadata.h"

namespace clrepro {

System describe_system();
/// The limits that this process runs under.
void note_own_limits(Application& application);

}  // namespace clrepro
