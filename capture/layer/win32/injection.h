// Puts the layer into a process that has been made, but has not run yet. It needs only libc.
#pragma once

#include "base/win32/windows.h"

namespace clrepro::layer {

/// The folder of the layers, the injectors and the recorder, for code that lies in one of those.
std::wstring own_folder();

/// The process's first thread will load the layer of its width from `folder`, after its own libraries and
/// before its entry point. False on failure. A policy can still block the library, so a note is left in the
/// `session` folder, if there is one, which the layer takes away with `confirm_injection`.
bool inject(HANDLE process, HANDLE thread, const std::wstring& folder, const std::wstring& session = {});
void confirm_injection(const std::wstring& session);

/// Whether the calling thread is starting one of clrepro's own programs, which get no layer.
bool is_starting_own_program();
win32::Handle start_own_program(const std::vector<std::string>& words);

/// For the layer's DllMain, as the process ends.
void tell_of_exit();

}  // namespace clrepro::layer
