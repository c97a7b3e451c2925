#include "capture/runtimes.h"

#include <fmt/core.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>

#include "base/paths.h"
#include "base/streams.h"
#include "monitor/linux/image.h"
#include "monitor/linux/proc.h"

namespace clrepro {

Runtimes runtimes_of(ProcessId process) {
  std::error_code ignored;
  const std::string program =
      std::filesystem::read_symlink(fmt::format("/proc/{}/exe", process), ignored).filename();
  const Image image(process);
  Runtimes found;
  // Reading the symbols of every library would delay each recording.
  for (const std::string& module : image.modules()) {
    const bool is_sanitizer =
        module.starts_with("libasan") || module.starts_with("liblsan") || module.starts_with("libclang_rt.");
    if (module == program || is_sanitizer)
      found.checks_leaks |= image.find_symbol(module, "__lsan_do_leak_check") != 0;
    if (module != program && !module.starts_with("libgtest") && !module.starts_with("libgmock")) continue;
    if (const auto current = image.find_symbol(module, "_ZNK7testing8UnitTest17current_test_infoEv"))
      found.google_test = {image.find_symbol(module, "_ZN7testing8UnitTest11GetInstanceEv"), current};
  }
  if (image.is_wine()) {
    const std::string command = read_text(fmt::format("/proc/{}/cmdline", process));
    found.windows_program = last_part(command.substr(0, command.find('\0')));
  }
  return found;
}

void part_from_application() {
  // Linux has close_range only from 5.9 on.
  std::vector<int> inherited;
  for (const auto& entry : std::filesystem::directory_iterator("/proc/self/fd"))
    inherited.push_back(std::stoi(entry.path().filename().string()));
  for (const int descriptor : inherited)
    if (descriptor > STDERR_FILENO) ::close(descriptor);
  const Descriptor nothing = null_stream();
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO}) ::dup2(nothing.get(), stream);
  for (const int signal : {SIGPIPE, SIGXFSZ, SIGHUP, SIGTERM}) std::signal(signal, SIG_IGN);
}

}  // namespace clrepro
