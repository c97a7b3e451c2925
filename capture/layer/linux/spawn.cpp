#include "capture/layer/spawn.h"

#include <dlfcn.h>
#include <pthread.h>
#include <sched.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <string>
#include <vector>

namespace clrepro::layer {
namespace {

struct Spawned {
  pid_t recorder = 0;
  int error = 0;
};

struct Spawning {
  std::vector<char*> argv;
  std::vector<char*> environment;
  posix_spawnattr_t attributes{};
  Spawned* result = nullptr;  ///< in a shared page, since Valgrind gives the child a copy of all others
};

/// Runs in a child that shares our memory and ends at once, which makes the recorder an orphan.
int spawn_and_end(void* argument) {
  auto& spawning = *static_cast<Spawning*>(argument);
  spawning.result->error =
      ::posix_spawn(&spawning.result->recorder, spawning.argv[0], nullptr, &spawning.attributes,
                    spawning.argv.data(), spawning.environment.data());
  return 0;
}

std::string recorder_path() {
  Dl_info library{};
  ::dladdr(reinterpret_cast<void*>(&spawn_and_end), &library);
  const std::string path = library.dli_fname;
  return path.substr(0, path.rfind('/') + 1) + "clrepro-recorder";
}

}  // namespace

pid_t spawn_recorder(const MirroredMemory::Name& ring, bool injected) {
  std::vector<std::string> words = {recorder_path(),
                                    std::to_string(::getpid()),
                                    program_invocation_short_name,
                                    injected ? "injected" : "loaded",
                                    std::to_string(ring[0]),
                                    std::to_string(ring[1])};
  void* page = ::mmap(nullptr, sizeof(Spawned), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (page == MAP_FAILED) return 0;
  Spawning spawning{.result = static_cast<Spawned*>(page)};
  for (std::string& text : words) spawning.argv.push_back(text.data());
  spawning.argv.push_back(nullptr);
  for (char** setting = environ; setting && *setting; ++setting)
    if (!std::string_view(*setting).starts_with("LD_")) spawning.environment.push_back(*setting);
  spawning.environment.push_back(nullptr);

  sigset_t none;
  sigset_t all;
  sigset_t before;
  ::sigemptyset(&none);
  ::sigfillset(&all);
  ::posix_spawnattr_init(&spawning.attributes);
  ::posix_spawnattr_setflags(&spawning.attributes,
                             POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
  ::posix_spawnattr_setsigmask(&spawning.attributes, &none);
  ::posix_spawnattr_setsigdefault(&spawning.attributes, &all);

  // Without an exit signal the child sends no SIGCHLD, and a plain wait() does not find it.
  std::vector<char> stack(std::size_t{128} << 10);
  ::pthread_sigmask(SIG_SETMASK, &all, &before);
  const pid_t child = ::clone(spawn_and_end, stack.data() + stack.size(), CLONE_VM | CLONE_VFORK, &spawning);
  if (child < 0)
    spawning.result->error = errno;
  else
    ::waitpid(child, nullptr, __WALL);
  ::pthread_sigmask(SIG_SETMASK, &before, nullptr);
  ::posix_spawnattr_destroy(&spawning.attributes);

  const Spawned result = *spawning.result;
  ::munmap(page, sizeof result);
  errno = result.error;
  return result.error == 0 ? result.recorder : 0;
}

void allow_tracing_by(pid_t recorder) { ::prctl(PR_SET_PTRACER, recorder); }

void follow_own_process(void (*at_exit)(int), void (*in_child)()) {
  ::pthread_atfork(nullptr, nullptr, in_child);
  ::on_exit([](int code, void* function) { reinterpret_cast<void (*)(int)>(function)(code); },
            reinterpret_cast<void*>(at_exit));
}

bool is_alive(pid_t process) {
  char target = 0;
  return ::readlink(("/proc/" + std::to_string(process) + "/exe").c_str(), &target, 1) >= 0 ||
         errno != ENOENT;
}

}  // namespace clrepro::layer
