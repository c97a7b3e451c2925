#include "base/terminal.h"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <initializer_list>

namespace clrepro {
namespace {

std::atomic<bool> interrupt_seen = false;

/// A guarded standard error has no number of its own.
int number_of(std::FILE* stream) { return stream == stderr ? STDERR_FILENO : ::fileno(stream); }

}  // namespace

bool is_terminal(std::FILE* stream) { return ::isatty(number_of(stream)) != 0; }

unsigned terminal_width(std::FILE* stream) {
  winsize size{};
  ::ioctl(number_of(stream), TIOCGWINSZ, &size);
  return size.ws_col;
}

DivertedOutput::DivertedOutput() : saved_(::fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 3)) {
  ::dup2(STDERR_FILENO, STDOUT_FILENO);
}

DivertedOutput::~DivertedOutput() { ::dup2(saved_.get(), STDOUT_FILENO); }

void catch_interrupts() {
  for (const int signal : {SIGINT, SIGTERM, SIGHUP, SIGPIPE})
    if (std::signal(signal, [](int) { interrupt_seen = true; }) == SIG_IGN && signal == SIGHUP)
      std::signal(signal, SIG_IGN);  // under nohup
}

bool interrupted() { return interrupt_seen; }

void tolerate_closed_output() {
  std::signal(SIGPIPE, [](int) {});
}

bool means_interrupted(int exit_code) { return exit_code == 128 + SIGINT || exit_code == 128 + SIGTERM; }

}  // namespace clrepro
