// Looks at children without reaping them.
#pragma once

#include <optional>

#include "base/process.h"

namespace clrepro {

/// The status of a child that has ended, as waitpid gives it. The child stays a zombie.
std::optional<int> peek_status(ProcessId child);

}  // namespace clrepro
