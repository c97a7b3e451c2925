// Asks a Python interpreter in this process which lines the calling thread is running.
#pragma once

#include <string>

namespace clrepro::layer {

/// A file, a line and a function for each, all ended by a null byte, the innermost first. Installed packages
/// are left out unless there is nothing else. It takes no lock and changes nothing in the interpreter.
std::string python_lines();

/// "3.12.1"; empty without an interpreter.
std::string python_version();

}  // namespace clrepro::layer
