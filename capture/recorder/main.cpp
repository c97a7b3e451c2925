// clrepro-recorder: started by the layer, once for each process that uses OpenCL. It drains the ring, watches
// the process, and outlives it to write the verdict.
#include <fcntl.h>
#include <fmt/core.h>

#include <csignal>

#include "capture/linux/control.h"
#include "capture/naming.h"
#include "capture/recorder/recorder.h"
#include "capture/variables.h"

namespace clrepro {
namespace {

using Clock = std::chrono::steady_clock;
using namespace std::chrono_literals;

struct Subject {
  pid_t pid = 0;
  std::string name;
  bool injected = false;  ///< by `attach`, so the recording ends when that does
};

void warn_of_end(const std::exception& cause) {
  warn(std::string(cause.what()) + "; the recording ends here");
}

class RecorderLoop {
 public:
  RecorderLoop(Subject subject, RingReader& reader)
      : subject_(std::move(subject)),
        reader_(reader),
        dormant_(subject_.injected || variable::is_set(variable::dormant)),
        announcement_(subject_.pid),
        recorder_(subject_.pid, subject_.name,
                  variable::is_set(variable::keep) ? parse_size(variable::text(variable::keep)) : 0,
                  dormant_) {
    if (variable::is_set(variable::timeout))
      timer_.emplace(Seconds(std::atof(std::getenv(variable::timeout))));
    if (dormant_)
      listener_ = listen_for_attach(subject_.pid);
    else
      record_to(announcement_.choose_trace(subject_.name));
    reader_.ring().dormant = dormant_;
    if (!variable::is_set(variable::no_ptrace) && !may_trace(subject_.pid)) reader_.ask_for_permission();
    if (!subject_.injected) watch();  // else `attach` is still tracing the process
    reader_.announce(RingState::open);
  }

  /// Whatever stops it, the trace keeps what came before.
  void run() {
    try {
      follow();
    } catch (const Error& error) {
      warn_of_end(error);  // while `record` still waits for us
      reader_.announce(RingState::closed);
    }
    try {
      recorder_.files().flush();
    } catch (const Error&) {
      return;  // the same full disk
    }
  }

 private:
  void follow() {
    for (auto flushed = Clock::now(); !done_;) {
      Ring::sleep(reader_.ring().recorder_asleep, 50,
                  [&] { return ended_ || reader_.backlog() >= chunk_size || reader_.ring().layer_asleep; });
      const bool ended = ended_;
      const bool abandoned = reader_.ring().state == RingState::closed;
      drain();
      if (abandoned) return;  // the calls that follow are missing, so their outcome is not this trace's
      if (ended) return finish(ending_);
      if (dormant_) serve_attach();
      if (timer_ && watch_) check_for_hang();
      if (Clock::now() - flushed < 1s) continue;
      recorder_.files().flush();
      flushed = Clock::now();
    }
  }

  void record_to(const std::filesystem::path& trace) {
    recorder_.record_to(trace);
    announcement_.announce(trace);
  }

  void watch() {
    watch_.emplace(subject_.pid, !variable::is_set(variable::no_ptrace));
    if (!watch_->refusal().empty()) warn(watch_->refusal() + "; a crash will have no stack");
    waiter_ = std::jthread([this](const std::stop_token& stop) {
      std::optional<Ending> ending;
      while (!ending && !stop.stop_requested()) ending = watch_->wait(50ms);
      ending_ = ending.value_or(Ending{});
      ended_ = true;
      Ring::wake(reader_.ring().recorder_asleep);
    });
  }

  void drain() {
    // Small traces are worth the better level. Later it gives way whenever the application would wait.
    constexpr std::uint64_t always_compressed = std::uint64_t{256} << 20;
    const bool behind = reader_.backlog() > Ring::capacity / 2;
    recorder_.files().set_level(behind && data_bytes_ > always_compressed ? -20 : 1);
    reader_.drain([&](const Received& message) {
      data_bytes_ += message.bytes.size();
      recorder_.take(message);
      if (recorder_.header_has_asserts()) reader_.ring().header_has_asserts = true;
    });
    if (recorder_.wants_checkpoint()) reader_.ring().checkpoints_wanted = recorder_.checkpoints() + 1;
  }

  void finish(Ending ending) {
    if (const int code = reader_.ring().exit_code_plus_one; code != 0 && ending.how == Ending::How::unknown)
      ending = {.how = Ending::How::exited, .code = code - 1};
    recorder_.finish(judge_ending(ending, recorder_.host()), ending);
  }

  void check_for_hang() {
    const auto hang = timer_->check(recorder_.progress(), recorder_.host(), *watch_);
    if (!hang) return;
    recorder_.finish(*hang, {});
    announcement_.announce_hang();
    ::kill(subject_.pid, SIGKILL);
    done_ = true;
  }

  void serve_attach() {
    if (const Descriptor another = attached_ ? accept_attach(listener_) : Descriptor())
      say(another, "!another `clrepro attach` is recording this process");
    if (!attached_) return welcome_attach();
    if (recorder_.writing() && !std::exchange(told_begun_, true)) say(attached_, "begun");
    if (!hear(attached_, 0)) return;
    reader_.ring().dormant = true;
    drain();
    recorder_.finish({.signature = {.kind = OutcomeKind::ok}}, {});
    reader_.ring().checkpoints_wanted = recorder_.checkpoints();
    done_ = subject_.injected;
    if (!done_) attached_ = Descriptor();
  }

  void welcome_attach() {
    Descriptor line = accept_attach(listener_);
    const auto name = line ? hear(line, 1000) : std::nullopt;
    done_ = subject_.injected && !line && Clock::now() - started_ > 10s;
    if (!name || name->empty()) return;
    try {
      const std::filesystem::path trace =
          *name == "-" ? announcement_.choose_trace(subject_.name) : std::filesystem::path(*name);
      const ReplacingFile writable(trace);
      if (!watch_) watch();
      record_to(trace);
      reader_.ring().dormant = false;
      say(line, trace.string());
      attached_ = std::move(line);
      told_begun_ = false;
    } catch (const Error& error) {
      say(line, std::string("!") + error.what());
      done_ = subject_.injected;
    }
  }

  const Subject subject_;
  RingReader& reader_;
  const bool dormant_;
  const Clock::time_point started_ = Clock::now();
  Announcement announcement_;
  Descriptor attached_;  // hangs up last, when the process is free again
  Descriptor listener_;
  bool told_begun_ = false;
  Recorder recorder_;
  std::uint64_t data_bytes_ = 0;
  bool done_ = false;

  std::optional<HangTimer> timer_;
  std::optional<Watch> watch_;
  Ending ending_;
  std::atomic<bool> ended_ = false;
  std::jthread waiter_;
};

/// The recorder must keep none of the application's files, pipes and sockets open.
void leave_descriptors() {
  ::close_range(STDERR_FILENO + 1, ~0U, 0);
  const int nothing = ::open("/dev/null", O_RDWR);
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO}) ::dup2(nothing, stream);
  if (::fcntl(STDERR_FILENO, F_GETFD) < 0) ::dup2(nothing, STDERR_FILENO);
}

}  // namespace
}  // namespace clrepro

int main(int argc, char** argv) try {
  using namespace clrepro;
  if (argc != 6) throw Error("clrepro-recorder is started by clrepro's layer; use `clrepro record`");
  leave_descriptors();
  for (const int signal : {SIGPIPE, SIGXFSZ, SIGHUP, SIGTERM})
    std::signal(signal, SIG_IGN);  // it ends with the application
  RingReader reader({std::atoi(argv[4]), std::atoi(argv[5])});
  RecorderLoop({std::atoi(argv[1]), argv[2], argv[3] == std::string_view("injected")}, reader).run();
  return 0;
} catch (const std::exception& exception) {
  clrepro::warn_of_end(exception);
  return 2;
}
