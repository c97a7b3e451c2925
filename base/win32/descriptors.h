// Between Win32's handles, errors and time-outs, and those of the rest of the code.
#pragma once

#include "base/files.h"
#include "base/process.h"
#include "base/win32/windows.h"

namespace clrepro::win32 {

inline constexpr DWORD share_all = FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE;

/// Empty if the handle is. `flags` may have O_APPEND.
Descriptor descriptor_of(Handle handle, int flags = 0);
HANDLE handle_of(const Descriptor& file);
/// "`what`: " and the text of GetLastError.
Error last_error(const std::string& what);
/// For a wait function. A limit that has passed gives 0, and none is so long that it reads as INFINITE.
DWORD milliseconds_of(Seconds limit);

}  // namespace clrepro::win32
