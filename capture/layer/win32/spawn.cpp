#include "capture/layer/spawn.h"

#include "capture/layer/win32/injection.h"

namespace clrepro::layer {
namespace {

/// Kept open, so that the id stays the recorder's.
HANDLE recorder = nullptr;
void (*exit_handler)(int) = nullptr;

}  // namespace

int spawn_recorder(const MirroredMemory::Name& ring, bool) {
  const std::wstring program = win32::module_path(nullptr);
  recorder = start_own_program({win32::narrow(own_folder()) + "\\clrepro-recorder.exe",
                                std::to_string(::GetCurrentProcessId()),
                                win32::narrow(program.substr(program.find_last_of(L"\\/") + 1)), "loaded",
                                std::to_string(ring[0]), std::to_string(ring[1])})
                 .release();
  return recorder ? static_cast<int>(::GetProcessId(recorder)) : 0;
}

// A user may debug all of their own processes.
void allow_tracing_by(int) {}

void follow_own_process(void (*at_exit)(int), void (*)()) { exit_handler = at_exit; }

// The recorder gets the code from the system.
void tell_of_exit() {
  if (exit_handler) exit_handler(0);
}

bool is_alive(int) { return ::WaitForSingleObject(recorder, 0) == WAIT_TIMEOUT; }

}  // namespace clrepro::layer
