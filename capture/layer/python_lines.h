// Asks a Python interpreter in this process which lines the calling thread is running.
#pragma once

#include <string>

namespace clrepro::layer {

enum class LibraryFrames : bool { left_out, kept };

/// A file, a line and a function for each, all ended by a null byte, the innermost first. Installed packages
/// are left out unless there is nothing else. Kept frames of theirs follow at the end, behind one more null
/// byte, and behind yet another the path of the torch.nn.Module that is running. It does not take the
/// interpreter's lock, and changes nothing there.
std::string python_lines(LibraryFrames library_frames = LibraryFrames::left_out);

/// "3.12.1"; empty without an interpreter.
std::string python_version();

}  // namespace clrepro::layer
