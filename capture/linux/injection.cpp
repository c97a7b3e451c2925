#include "capture/linux/injection.h"

#include <dlfcn.h>
#include <elf.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <thread>

#include "base/files.h"
#include "monitor/linux/proc.h"
#include "monitor/watch.h"

namespace clrepro {

#ifdef __x86_64__
namespace {

struct MappedFile {
  std::uint64_t begin = 0;
  std::uint64_t end = 0;
  std::string path;
};

std::vector<MappedFile> files_mapped_by(pid_t process) {
  std::vector<MappedFile> files;
  const std::string maps = read_text(fmt::format("/proc/{}/maps", process));
  for (const std::string_view line : split(maps, '\n'))
    if (const std::size_t path = line.find('/'); path != std::string_view::npos) {
      const auto address = [&](std::size_t from) {
        return std::stoull(std::string(line.substr(from)), nullptr, 16);
      };
      files.push_back({address(0), address(line.find('-') + 1), std::string(line.substr(path))});
    }
  return files;
}

bool is_named(const MappedFile& file, std::string_view name) {
  return std::filesystem::path(file.path).filename().native().starts_with(name);
}

/// The process must have the very libc that we have.
std::uint64_t libc_function_in(const std::vector<MappedFile>& files, const char* name) {
  void* ours = ::dlsym(::dlopen("libc.so.6", RTLD_NOW), name);
  Dl_info libc{};
  ::dladdr(ours, &libc);
  const auto theirs =
      std::ranges::find(files, std::filesystem::canonical(libc.dli_fname).string(), &MappedFile::path);
  if (theirs == files.end())
    throw Error(
        "the process has another libc than clrepro; run clrepro in its container, or start it with `record "
        "--dormant`");
  return theirs->begin + (static_cast<char*>(ours) - static_cast<char*>(libc.dli_fbase));
}

/// A thread, stopped, whose registers are put back when it is let go.
class BorrowedThread {
 public:
  explicit BorrowedThread(pid_t thread) : thread_(thread) {
    if (::ptrace(PTRACE_SEIZE, thread, nullptr, nullptr) != 0) return;
    ::ptrace(PTRACE_INTERRUPT, thread, nullptr, nullptr);
    stopped_ = run_until([](int status) { return status >> 16 == PTRACE_EVENT_STOP; }) &&
               ::ptrace(PTRACE_GETREGS, thread, nullptr, &saved_) == 0 &&
               ::ptrace(PTRACE_GETREGSET, thread, NT_X86_XSTATE, &vectors_) == 0;
    constexpr std::uint64_t red_zone = 256;
    stack_ = saved_.rsp - red_zone;
  }
  BorrowedThread(const BorrowedThread&) = delete;
  BorrowedThread& operator=(const BorrowedThread&) = delete;
  ~BorrowedThread() {
    if (stopped_) {
      ::ptrace(PTRACE_SETREGS, thread_, nullptr, &saved_);
      ::ptrace(PTRACE_SETREGSET, thread_, NT_X86_XSTATE, &vectors_);
    }
    ::ptrace(PTRACE_DETACH, thread_, nullptr, nullptr);
  }

  /// dlopen needs the locks of malloc and of the dynamic loader. A thread holds neither while it waits for
  /// the outside world or for another thread, nor while it runs the program's own code.
  bool is_safe(const std::vector<MappedFile>& files) const {
    constexpr std::array waits = {
        SYS_futex,       SYS_poll,      SYS_ppoll,           SYS_select,  SYS_pselect6, SYS_epoll_wait,
        SYS_epoll_pwait, SYS_nanosleep, SYS_clock_nanosleep, SYS_read,    SYS_wait4,    SYS_waitid,
        SYS_accept,      SYS_accept4,   SYS_recvfrom,        SYS_recvmsg, SYS_pause,    SYS_restart_syscall};
    const auto file = std::ranges::find_if(
        files, [&](const MappedFile& at) { return at.begin <= saved_.rip && saved_.rip < at.end; });
    if (!stopped_ || (file != files.end() && is_named(*file, "ld-linux"))) return false;
    return std::ranges::count(waits, static_cast<long>(saved_.orig_rax)) != 0 ||
           (file != files.end() && !is_named(*file, "libc.so") && !is_named(*file, "libOpenCL.so"));
  }

  std::uint64_t push(const std::string& text) {
    stack_ -= text.size() + 1;
    const Descriptor memory = open_file(fmt::format("/proc/{}/mem", thread_), O_WRONLY);
    if (::pwrite(memory.get(), text.c_str(), text.size() + 1, static_cast<off_t>(stack_)) < 0)
      throw system_error("cannot write to the process");
    return stack_;
  }

  /// The function returns to address zero, and we catch the fault.
  std::uint64_t call(std::uint64_t function, std::uint64_t first, std::uint64_t second) {
    user_regs_struct registers = saved_;
    registers.rsp = (stack_ & ~std::uint64_t{15}) - 24;
    registers.rip = function;
    registers.rdi = first;
    registers.rsi = second;
    registers.rax = 0;
    registers.orig_rax = -1;  // or the kernel would restart the interrupted system call here
    ::ptrace(PTRACE_POKEDATA, thread_, registers.rsp, nullptr);
    ::ptrace(PTRACE_SETREGS, thread_, nullptr, &registers);
    ::ptrace(PTRACE_CONT, thread_, nullptr, nullptr);
    if (!run_until([&](int status) {
          return WSTOPSIG(status) == SIGSEGV && ::ptrace(PTRACE_GETREGS, thread_, nullptr, &registers) == 0 &&
                 registers.rip == 0;
        }))
      throw Error("the process ended while clrepro was attaching to it");
    return registers.rax;
  }

 private:
  template <class Wanted>
  bool run_until(Wanted wanted) {
    for (int status = 0; ::waitpid(thread_, &status, __WALL) == thread_ && WIFSTOPPED(status);) {
      if (wanted(status)) return true;
      ::ptrace(PTRACE_CONT, thread_, nullptr, static_cast<long>(status >> 16 == 0 ? WSTOPSIG(status) : 0));
    }
    return false;
  }

  pid_t thread_;
  bool stopped_ = false;
  user_regs_struct saved_{};
  std::vector<char> vector_state_ = std::vector<char>(std::size_t{32} << 10);
  iovec vectors_{vector_state_.data(), vector_state_.size()};
  std::uint64_t stack_ = 0;
};

void load_layer(BorrowedThread& thread, const std::vector<MappedFile>& files, const std::string& loader) {
  const std::string layer = shipped_file("libclrepro-layer.so");
  const std::uint64_t library = thread.call(libc_function_in(files, "dlopen"), thread.push(layer), RTLD_NOW);
  if (library == 0)
    throw Error(fmt::format("the process cannot load {}; its user must be able to read that file", layer));
  const std::uint64_t attach =
      thread.call(libc_function_in(files, "dlsym"), library, thread.push("clrepro_attach"));
  if (attach == 0 || thread.call(attach, thread.push(loader), 0) != 1)
    throw Error("the process could not start a recorder; its standard error says why");
}

}  // namespace

void inject_layer(pid_t process) {
  if (const std::string refusal = Watch(process, true).refusal(); !refusal.empty()) throw Error(refusal);
  const std::vector<MappedFile> files = files_mapped_by(process);
  const auto loader =
      std::ranges::find_if(files, [](const MappedFile& file) { return is_named(file, "libOpenCL.so"); });
  if (loader == files.end())
    throw Error(
        fmt::format("process {} has not loaded OpenCL; attach later, or to one of its children", process));
  for (int attempt = 0; attempt < 2000; ++attempt, std::this_thread::sleep_for(std::chrono::milliseconds(1)))
    for (const auto& task : std::filesystem::directory_iterator(fmt::format("/proc/{}/task", process)))
      if (BorrowedThread thread(std::stoi(task.path().filename())); thread.is_safe(files))
        return load_layer(thread, files, loader->path);
  throw Error("no thread of the process came to a safe place; start it with `record --dormant`");
}

#else

void inject_layer(pid_t) {
  throw Error("on this processor, `attach` needs a process that was started with `record --dormant`");
}

#endif

}  // namespace clrepro
