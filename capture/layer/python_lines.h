// Asks a Python interpreter in this process which lines the calling thread is running.
#pragma once

#include <string>

namespace clrepro::layer {

/// The lines can be read only under the interpreter's lock.
enum class PythonLock {
  /// Only where that waits for nobody: the thread holds it, or is the interpreter's only one.
  if_free,
  wait,  ///< so no lock of ours may be held
};

/// A file, a line and a function for each, all ended by a null byte, the innermost first. Installed packages
/// are left out unless there is nothing else.
std::string python_lines(PythonLock lock);

}  // namespace clrepro::layer
