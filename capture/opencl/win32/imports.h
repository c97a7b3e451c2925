// Changes what a loaded module calls for a function that it imports by name.
#pragma once

#include <string_view>

#include "base/win32/windows.h"

namespace clrepro::layer {

/// From whichever library, since one function is imported under the names of many.
/// It leaves an import alone that the loader has not bound yet, and warns once if the system forbids the
/// change.
void replace_import(HMODULE module, std::string_view name, void* replacement);

}  // namespace clrepro::layer
