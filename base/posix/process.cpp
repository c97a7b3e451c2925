#include "base/process.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <future>

#include "base/files.h"
#include "base/posix/children.h"
#include "base/streams.h"

namespace clrepro {
namespace {

using Clock = std::chrono::steady_clock;
using namespace std::chrono_literals;

/// Of each stream of a tool. The rest is read and dropped.
constexpr std::size_t max_tool_output = std::size_t{256} << 20;

std::vector<std::string> environment_of(const Launch& launch) {
  std::vector<std::string> entries;
  for (char** entry = environ; *entry; ++entry) {
    const std::string text = *entry;
    if (!launch.environment.contains(text.substr(0, text.find('=')))) entries.push_back(text);
  }
  for (const auto& [name, value] : launch.environment)
    if (value) entries.push_back(name + "=" + *value);
  return entries;
}

std::vector<char*> pointers_to(const std::vector<std::string>& strings) {
  std::vector<char*> pointers(strings.size() + 1);
  std::ranges::transform(strings, pointers.begin(),
                         [](auto& text) { return const_cast<char*>(text.c_str()); });
  return pointers;
}

void set_soft_limit(decltype(RLIMIT_STACK) resource, std::uint64_t value) {
  rlimit limit{};
  ::getrlimit(resource, &limit);
  limit.rlim_cur = std::min<rlim_t>(value, limit.rlim_max);
  ::setrlimit(resource, &limit);
}

void isolate(pid_t parent) {
  ::setpgid(0, 0);
  ::prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (::getppid() != parent) ::_exit(1);
  set_soft_limit(RLIMIT_CORE, 0);
  for (int signal = 1; signal < NSIG; ++signal) std::signal(signal, SIG_DFL);
}

/// Forks and runs the program. The child allocates nothing, and writes errno to `report` if it gets no
/// further.
pid_t spawn(const Launch& launch, int report) {
  const std::vector<std::string> environment = environment_of(launch);
  const std::vector<char*> envp = pointers_to(environment);
  const std::vector<char*> argv = pointers_to(launch.argv);
  std::vector<std::pair<int, int>> descriptors(launch.descriptors.begin(), launch.descriptors.end());
  const int first_free = descriptors.empty() ? 3 : std::max(3, descriptors.back().first + 1);
  const pid_t parent = ::getpid();
  const pid_t child = ::fork();
  if (child != 0) return child;

  if (launch.isolated) isolate(parent);
  if (launch.stack_limit) set_soft_limit(RLIMIT_STACK, *launch.stack_limit);
  if (launch.memory_limit) set_soft_limit(RLIMIT_AS, *launch.memory_limit);
  sigset_t none;
  ::sigemptyset(&none);
  ::sigprocmask(SIG_SETMASK, &none, nullptr);
  // One of our numbers may be another's place in the child, so all of them step aside first.
  report = ::fcntl(report, F_DUPFD_CLOEXEC, first_free);
  for (auto& [theirs, ours] : descriptors) ours = ::fcntl(ours, F_DUPFD_CLOEXEC, first_free);
  for (const auto& [theirs, ours] : descriptors) ::dup2(ours, theirs);
  if (launch.folder.empty() || ::chdir(launch.folder.c_str()) == 0)
    ::execvpe(argv[0], argv.data(), envp.data());
  const int error = errno;
  [[maybe_unused]] const ssize_t written = ::write(report, &error, sizeof error);
  ::_exit(127);
}

/// Whether the stream is still open.
bool drain(int fd, std::string& text) {
  std::array<char, 65536> piece;
  const ssize_t size = ::read(fd, piece.data(), piece.size());
  if (size > 0 && text.size() < max_tool_output) text.append(piece.data(), size);
  return size > 0 || (size < 0 && errno == EINTR);
}

}  // namespace

struct Process::State {
  ~State() {
    destroyed.set_value();
    if (parent.joinable()) parent.join();
  }

  bool isolated = false;
  // The kernel ties "death with the parent" to the thread that forked, so that thread lasts as long as we do.
  std::promise<void> destroyed;
  std::thread parent;
};

Process::Process(const Launch& launch) : state_(std::make_unique<State>()) {
  state_->isolated = launch.isolated;
  if (launch.argv.empty()) throw Error("no program to start");
  // Whoever started us may have ignored SIGCHLD, which would throw our children's statuses away.
  [[maybe_unused]] static const auto inherited = std::signal(SIGCHLD, SIG_DFL);
  Pipe report;
  std::promise<pid_t> forked;
  std::future<pid_t> result = forked.get_future();
  state_->parent =
      std::thread([&, forked = std::move(forked), destroyed = state_->destroyed.get_future()]() mutable {
        sigset_t all;
        ::sigfillset(&all);
        ::pthread_sigmask(SIG_SETMASK, &all, nullptr);
        const pid_t child = spawn(launch, report.write.get());
        forked.set_value(child < 0 ? -errno : child);
        destroyed.wait();
      });
  pid_ = result.get();
  report.write = Descriptor();
  int error = std::max(-pid_, 0);
  while (::read(report.read.get(), &error, sizeof error) < 0 && errno == EINTR) continue;
  if (error == 0) return;
  if (pid_ > 0) ::waitpid(pid_, nullptr, 0);
  errno = error;
  throw system_error("cannot start " + launch.argv[0]);
}

Process::~Process() {
  kill();
  wait();
  ::waitpid(pid_, nullptr, WNOHANG);
}

std::optional<int> Process::wait(std::optional<Seconds> limit) {
  const auto start = Clock::now();
  for (Seconds pause = 50us;; pause = std::min<Seconds>(pause * 1.5, 5ms)) {
    siginfo_t info{};
    const bool lost =
        ::waitid(P_PID, pid_, &info, WEXITED | WNOWAIT | (limit ? WNOHANG : 0)) != 0 && errno == ECHILD;
    if (lost) return SIGKILL;
    if (const auto status = peek_status(pid_)) return status;
    if (limit && Clock::now() - start >= *limit) return std::nullopt;
    std::this_thread::sleep_for(pause);
  }
}

void Process::kill() {
  if (state_->isolated) ::kill(-pid_, SIGKILL);
  ::kill(pid_, SIGKILL);
}

void Process::ask_to_end() { ::kill(state_->isolated ? -pid_ : pid_, SIGTERM); }

int exit_code_of(int status) { return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status); }

void kill_process(ProcessId process) { ::kill(process, SIGKILL); }

std::filesystem::path working_folder_of(ProcessId process) { return fmt::format("/proc/{}/cwd", process); }

// Linux has no such dialogs.
void run_unattended() {}

ProcessId own_process_id() { return ::getpid(); }

std::map<std::string, std::string> own_environment() {
  std::map<std::string, std::string> environment;
  for (char** entry = environ; *entry; ++entry)
    if (const std::string_view setting = *entry; setting.find('=') != setting.npos)
      environment.emplace(setting.substr(0, setting.find('=')), setting.substr(setting.find('=') + 1));
  return environment;
}

std::string host_name() {
  std::array<char, 256> name{};
  ::gethostname(name.data(), name.size() - 1);
  return name.data();
}

std::filesystem::path own_executable() { return std::filesystem::read_symlink("/proc/self/exe"); }

unsigned usable_cores() {
  cpu_set_t cores;
  return ::sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 1;
}

std::string boot_id() { return read_file("/proc/sys/kernel/random/boot_id"); }

bool is_executable(const std::filesystem::path& path) {
  std::error_code ignored;
  return ::access(path.c_str(), X_OK) == 0 && std::filesystem::is_regular_file(path, ignored);
}

std::optional<int> peek_status(ProcessId child) {
  siginfo_t info{};
  if (::waitid(P_PID, child, &info, WEXITED | WNOWAIT | WNOHANG | __WALL) != 0) return std::nullopt;
  if (info.si_code == CLD_EXITED) return W_EXITCODE(info.si_status, 0);
  if (info.si_code == CLD_KILLED || info.si_code == CLD_DUMPED) return info.si_status;
  return std::nullopt;
}

Finished run_tool(Launch launch, std::string_view input, std::optional<Seconds> limit) {
  // A file, unlike a pipe, never blocks us and raises no SIGPIPE when the tool leaves it unread.
  const Descriptor in(::memfd_create("input", MFD_CLOEXEC));
  write_all(in.get(), input, "a tool's input");
  ::lseek(in.get(), 0, SEEK_SET);
  Pipe out;
  Pipe err;
  launch.descriptors.insert({{0, in.get()}, {1, out.write.get()}, {2, err.write.get()}});
  Process process(launch);
  out.write = Descriptor();
  err.write = Descriptor();

  Finished finished;
  const auto start = Clock::now();
  std::array<pollfd, 2> streams = {{{out.read.get(), POLLIN, 0}, {err.read.get(), POLLIN, 0}}};
  for (;;) {
    const bool closed = streams[0].fd < 0 && streams[1].fd < 0;
    const std::optional<int> status = process.wait(closed ? 20ms : 0ms);
    const bool ready = !closed && ::poll(streams.data(), streams.size(), status ? 0 : 20) > 0;
    for (pollfd& stream : streams)
      if (ready && stream.revents &&
          !drain(stream.fd, &stream == streams.data() ? finished.out : finished.err))
        stream.fd = -1;
    if (status && !ready) {
      finished.status = *status;
      return finished;
    }
    if (!status && limit && Clock::now() - start >= *limit) finished.timed_out = true;
    // What the tool left running must not keep the streams open.
    if (status || finished.timed_out) process.kill();
  }
}

std::optional<std::filesystem::path> find_program(std::initializer_list<std::string_view> names) {
  const char* const variable = std::getenv("PATH");
  const std::string_view folders = variable ? variable : "/usr/bin:/bin";
  for (const std::string_view name : names)
    for (std::size_t begin = 0, end = 0; begin <= folders.size(); begin = end + 1) {
      end = std::min(folders.find(':', begin), folders.size());
      const auto path = std::filesystem::path(folders.substr(begin, end - begin)) / name;
      if (is_executable(path)) return std::filesystem::absolute(path);
    }
  return std::nullopt;
}

}  // namespace clrepro
