#include "base/standard_streams.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <cstdio>

namespace clrepro {
namespace {

ssize_t write_or_drop(void*, const char* bytes, std::size_t size) {
  note_message();
  const int error = errno;
  sigset_t broken_pipe;
  sigset_t before;
  ::sigemptyset(&broken_pipe);
  ::sigaddset(&broken_pipe, SIGPIPE);
  ::pthread_sigmask(SIG_BLOCK, &broken_pipe, &before);
  for (std::size_t done = 0; done < size;) {
    const ssize_t written = ::write(STDERR_FILENO, bytes + done, size - done);
    if (written < 0 && errno != EINTR) {
      const timespec at_once{};
      ::sigtimedwait(&broken_pipe, nullptr, &at_once);
      break;
    }
    done += std::max<ssize_t>(written, 0);
  }
  ::pthread_sigmask(SIG_SETMASK, &before, nullptr);
  errno = error;
  return static_cast<ssize_t>(size);
}

}  // namespace

void guard_standard_streams() {
  // Each gets the lowest free number. Writing to it fails, as it did while it was closed.
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO})
    if (::fcntl(stream, F_GETFD) < 0) ::open("/dev/null", O_RDONLY | O_CLOEXEC);
  if (std::FILE* const dropping = ::fopencookie(nullptr, "w", {.write = write_or_drop})) {
    std::setvbuf(dropping, nullptr, _IONBF, 0);
    stderr = dropping;
  }
  if (std::signal(SIGXFSZ, [](int) {}) == SIG_IGN) std::signal(SIGXFSZ, SIG_IGN);
  note_message();
}

}  // namespace clrepro
