// What Windows's exceptions and exit codes mean in a trace's terms.
#pragma once

#include "monitor/watch.h"
#include "monitor/win32/image.h"

namespace clrepro {

/// The Ending for an exit code, when nothing else is known.
Ending ending_of(DWORD exit_code);
/// CloseHandle raises these only in a process that has a debugger. Otherwise it just fails.
bool is_raised_for_debugger(DWORD exception_code);
/// Whether the program's filter for unhandled exceptions would hear of this one, and has the stack to run on.
bool reaches_filter(DWORD exception_code);
/// For a thread that is held at an exception which nothing has handled.
Ending observe_exception(const Image& image, HANDLE thread, const EXCEPTION_RECORD& exception);
/// For a thread on its way out of the process. Its `fault` is set if it has aborted.
Ending observe_exit(const Image& image, DWORD thread, std::vector<std::uint64_t> addresses);

}  // namespace clrepro
