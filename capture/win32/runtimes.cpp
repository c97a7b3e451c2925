#include "capture/runtimes.h"

#include "base/win32/windows.h"
#include "capture/test_runner.h"

namespace clrepro {

Runtimes runtimes_of(ProcessId process) {
  const win32::Handle handle(::OpenProcess(PROCESS_QUERY_INFORMATION, FALSE, process));
  return {.pointer_bits = win32::is_32_bit(handle.get()) ? 32U : 64U};
}

// It was given no handle but standard error.
void part_from_application() {
  run_unattended();
  ::SetConsoleCtrlHandler([](DWORD) WINAPI -> BOOL { return TRUE; }, TRUE);
}

// A Windows process does not show its parents' command lines, so only the environment names a test.
TestRunner::TestRunner(ProcessId) {}

std::string TestRunner::test_name(const std::filesystem::path&) const { return filtered_; }

}  // namespace clrepro
