// Describes this machine, leaving out what names it or its user.
#pragma once

#include "format/metadata.h"

namespace clrepro {

System describe_system();

}  // namespace clrepro
