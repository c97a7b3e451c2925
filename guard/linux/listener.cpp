#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <mutex>

#include "guard/asserts.h"

// What `assert` calls. glibc keeps its message where the monitor finds it.
extern "C" [[gnu::noreturn]] void __assert_fail(const char* assertion, const char* file, unsigned line,
                                                const char* function) noexcept;

namespace clrepro::guard {
namespace {

constexpr std::string_view failure_mark = "clrepro_assert: ";
constexpr std::string_view item_mark = ": work-item (";

struct Diversion {
  std::mutex mutex;
  int listeners = 0;
  int output = -1;  ///< the host's standard output
  int file = -1;
  off_t passed = 0;
  std::string failure;  ///< the first such line, behind its mark

  void pass_on() {
    std::fflush(stdout);
    std::string text;
    std::array<char, 4096> piece;
    for (ssize_t size = 0; (size = ::pread(file, piece.data(), piece.size(), passed)) > 0; passed += size)
      text.append(piece.data(), size);
    for (std::string_view rest = text; !rest.empty();) {
      std::string_view line = rest.substr(0, std::min(rest.find('\n'), rest.size() - 1) + 1);
      rest.remove_prefix(line.size());
      const std::size_t mark = line.find(failure_mark);
      if (mark != line.npos && line.find(item_mark, mark) != line.npos) {
        if (failure.empty()) failure = line.substr(mark + failure_mark.size());
        line = line.substr(0, mark);
      }
      while (!line.empty()) {
        const ssize_t written = ::write(output, line.data(), line.size());
        if (written < 0 && errno != EINTR) break;
        line.remove_prefix(std::max<ssize_t>(written, 0));
      }
    }
  }

  void begin() {
    std::fflush(stdout);
    output = ::fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 3);
    file = ::memfd_create("clrepro-output", MFD_CLOEXEC);
    passed = 0;
    ::fcntl(file, F_SETFL, O_APPEND);
    if (output >= 0) ::dup2(file, STDOUT_FILENO);
  }

  void end() {
    if (file < 0 && output < 0) return;
    std::fflush(stdout);
    ::dup2(output, STDOUT_FILENO);
    pass_on();
    ::close(output);
    ::close(file);
    output = file = -1;
  }
};

Diversion& diversion() {
  static Diversion& state = *[] {
    // A launch may still be unfinished when the host exits.
    std::atexit([] {
      const std::lock_guard lock(diversion().mutex);
      diversion().end();
    });
    return new Diversion;
  }();
  return state;
}

/// Drivers give the program itself a name of their own, and headers a folder that changes from run to run.
std::string file_name(const std::string& path) {
  const std::string name = path.substr(path.rfind('/') + 1);
  const bool invented = name.starts_with('<') || name.starts_with("tempfile") || name == "input.cl" ||
                        name.starts_with("CompileSource") || name.starts_with("OCL") ||
                        name.find('.') == std::string::npos;
  return invented ? "program" : name;
}

/// `failure` is "file:line: work-item (x, y, z): condition".
[[noreturn]] void stop(std::string failure, const std::string& kernel) {
  failure.erase(failure.find_last_not_of("\r\n") + 1);
  const std::size_t item = failure.find(item_mark);
  const std::size_t item_end = std::min(failure.find("): ", item), failure.size() - 1) + 1;
  const std::string place = failure.substr(0, item);
  const std::size_t colon = place.rfind(':');
  const std::string who = "kernel `" + kernel + "`, " + failure.substr(item + 2, item_end - item - 2);
  __assert_fail(failure.c_str() + std::min(item_end + 2, failure.size()),
                file_name(place.substr(0, colon)).c_str(),
                std::strtoul(place.c_str() + (colon + 1), nullptr, 10), who.c_str());
}

}  // namespace

Listener::Listener() {
  Diversion& state = diversion();
  const std::lock_guard lock(state.mutex);
  if (state.listeners++ == 0) state.begin();
}

Listener::~Listener() {
  Diversion& state = diversion();
  const std::lock_guard lock(state.mutex);
  if (--state.listeners == 0) state.end();
}

void Listener::check(const std::string& kernel) {
  Diversion& state = diversion();
  std::unique_lock lock(state.mutex);
  state.pass_on();
  if (state.failure.empty()) return;
  state.end();
  const std::string failure = state.failure;
  lock.unlock();
  stop(failure, kernel);
}

}  // namespace clrepro::guard
