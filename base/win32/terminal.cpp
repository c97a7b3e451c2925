#include "base/terminal.h"

#include <fcntl.h>
#include <io.h>

#include <atomic>

#include "base/standard_streams.h"
#include "base/win32/descriptors.h"

// MinGW's start-up code reads this. The application's arguments must reach it as they were typed.
extern "C" {
int _dowildcard = 0;
}

namespace clrepro {
namespace {

std::atomic<bool> interrupt_seen = false;

HANDLE console_of(std::FILE* stream) { return reinterpret_cast<HANDLE>(::_get_osfhandle(::_fileno(stream))); }

}  // namespace

// Only a console that takes escape sequences counts.
bool is_terminal(std::FILE* stream) {
  DWORD mode = 0;
  return ::GetConsoleMode(console_of(stream), &mode) &&
         ::SetConsoleMode(console_of(stream), mode | ENABLE_VIRTUAL_TERMINAL_PROCESSING);
}

unsigned terminal_width(std::FILE* stream) {
  CONSOLE_SCREEN_BUFFER_INFO screen{};
  return ::GetConsoleScreenBufferInfo(console_of(stream), &screen) ? screen.dwSize.X : 0;
}

DivertedOutput::DivertedOutput() : saved_(::_dup(1)) { ::_dup2(2, 1); }

DivertedOutput::~DivertedOutput() { ::_dup2(saved_.get(), 1); }

void catch_interrupts() {
  ::SetConsoleCtrlHandler([](DWORD) WINAPI -> BOOL { return interrupt_seen = true; }, TRUE);
}

bool interrupted() { return interrupt_seen; }

// Windows has no signal for it.
void tolerate_closed_output() {}

bool means_interrupted(int exit_code) { return static_cast<DWORD>(exit_code) == STATUS_CONTROL_C_EXIT; }

void guard_standard_streams() {
  _fmode = O_BINARY;
  for (const int stream : {1, 2}) ::_setmode(stream, O_BINARY);
  std::setvbuf(stderr, nullptr, _IONBF, 0);
  note_message();
}

}  // namespace clrepro
