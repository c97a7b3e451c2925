// clrepro-recorder: started by the layer, once for each process that uses OpenCL. It drains the ring, watches
// the process, and outlives it to write the verdict.
#include <fmt/core.h>

#include "base/memory_limit.h"
#include "base/signals.h"
#include "base/standard_streams.h"
#include "base/system.h"
#include "capture/control.h"
#include "capture/naming.h"
#include "capture/recorder/recorder.h"
#include "capture/runtimes.h"
#include "capture/test_runner.h"
#include "capture/variables.h"
#include "format/outputs.h"
#include "format/trace_marks.h"

namespace clrepro {
namespace {

using Clock = std::chrono::steady_clock;
using namespace std::chrono_literals;

struct Subject {
  ProcessId pid = 0;
  std::string name;
  bool injected = false;  ///< by `attach`, so the recording ends when that does
  Runtimes runtimes;
};

/// Often enough that a recorder which is killed has written all but its last moments.
constexpr auto flush_interval = 250ms;

void warn_of_end(const Announcement& announcement, const std::exception& cause) {
  announcement.announce_loss(message_for(cause));
  warn(message_for(cause) + "; the recording ends here");
}

class RecorderLoop {
 public:
  RecorderLoop(Subject subject, RingReader& reader, Announcement& announcement)
      : subject_(std::move(subject)),
        reader_(reader),
        dormant_(subject_.injected || variable::is_set(variable::dormant)),
        announcement_(announcement),
        test_runner_(subject_.pid),
        recorder_(subject_.pid, {.name = subject_.name, .pointer_bits = subject_.runtimes.pointer_bits},
                  {variable::is_set(variable::keep) ? parse_size(variable::text(variable::keep)) : 0,
                   variable::is_set(variable::fit_machine)},
                  dormant_) {
    if (variable::is_set(variable::timeout))
      timer_.emplace(Seconds(std::atof(std::getenv(variable::timeout))));
    if (dormant_) {
      announcement_.announce({});
      listener_ = listen_for_attach(subject_.pid);
    } else {
      record_to(announcement_.choose_trace(subject_.name));
    }
    reader_.ring().dormant = dormant_;
    reader_.ring().google_test = subject_.runtimes.google_test;
    reader_.ring().holds_exit = subject_.runtimes.checks_leaks;
    if (!variable::is_set(variable::no_ptrace) && !may_trace(subject_.pid)) reader_.ask_for_permission();
    if (!subject_.injected) watch();  // else `attach` is still tracing the process
    reader_.announce(RingState::open);
  }

  /// Whatever stops it, the trace keeps what came before.
  void run() {
    try {
      follow();
    } catch (const Error& error) {
      warn_of_end(announcement_, error);  // while `record` still waits for us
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
      Ring::sleep(reader_.ring().recorder_asleep, 50, [&] {
        return ended_ || exit_is_held() || reader_.backlog() >= chunk_size || reader_.ring().layer_asleep;
      });
      const bool ended = ended_;
      const bool abandoned = reader_.ring().state == RingState::closed;
      drain();
      // The calls that follow are missing, so their outcome is not this trace's.
      if (abandoned) return announcement_.announce_loss("the layer inside the application had to stop");
      if (ended) return finish(ending_);
      if (exit_is_held()) release_exit();
      if (dormant_) serve_attach();
      if (timer_ && watch_) check_for_hang();
      if (Clock::now() - flushed < flush_interval) continue;
      recorder_.files().flush();
      flushed = Clock::now();
    }
  }

  bool exit_is_held() const { return reader_.ring().holds_exit && reader_.ring().exiting_thread != 0; }

  void release_exit() {
    if (watch_) watch_->let_go();
    reader_.ring().holds_exit = false;
  }

  void record_to(const std::filesystem::path& trace) {
    announcement_.claim(trace);
    // `record` has checked its own output.
    if (announcement_.session().empty() || dormant_) check_output(trace, OutputKind::trace);
    trace_ = trace;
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
    // TerminateProcess looks like an exit, but no thread of the process passes through the layer on its way.
    if (on_windows && ending.how == Ending::How::exited && reader_.ring().exiting_thread == 0)
      ending = {.how = Ending::How::signalled, .code = signals::kill, .from_outside = true};
    if (ending.how == Ending::How::exited && ending.thread == 0)
      ending.thread = reader_.ring().exiting_thread;
    close_trace(judge_ending(ending, recorder_.host()), ending);
  }

  void close_trace(const Outcome& process, const Ending& ending) {
    recorder_.files().flush();  // asking for the test's name may take a while
    // Without a session to share the answer, each process of a suite would ask for it.
    const bool wants_name = !announcement_.session().empty() || recorder_.has_failure(process, ending);
    recorder_.finish(process, ending, wants_name ? test_runner_.test_name(announcement_.session()) : "");
    if (announcement_.session().empty() || dormant_) mark_trace(trace_, TraceMark::own);
  }

  void check_for_hang() {
    const auto hang = timer_->check(recorder_.progress(), recorder_.host(), *watch_);
    if (!hang) return;
    close_trace(*hang, {});
    announcement_.announce_hang();
    kill_process(subject_.pid);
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
    close_trace({.signature = {.kind = OutcomeKind::ok}}, {});
    announcement_.release();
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
  Announcement& announcement_;
  const TestRunner test_runner_;
  Descriptor attached_;  // hangs up last, when the process is free again
  Descriptor listener_;
  bool told_begun_ = false;
  std::filesystem::path trace_;
  Recorder recorder_;
  std::uint64_t data_bytes_ = 0;
  bool done_ = false;

  std::optional<HangTimer> timer_;
  std::optional<Watch> watch_;
  Ending ending_;
  std::atomic<bool> ended_ = false;
  std::jthread waiter_;
};

}  // namespace
}  // namespace clrepro

int main(int argc, char** argv) try {
  using namespace clrepro;
  if (argc != 6) throw Error("clrepro-recorder is started by clrepro's layer; use `clrepro record`");
  guard_standard_streams();
  part_from_application();
  const ProcessId process = std::atoi(argv[1]);
  RingReader reader({std::atoi(argv[4]), std::atoi(argv[5])});
  Announcement announcement(process);
  try {
    Subject subject{process, argv[2], argv[3] == std::string_view("injected"), runtimes_of(process)};
    if (!subject.runtimes.windows_program.empty()) subject.name = subject.runtimes.windows_program;
    RecorderLoop(std::move(subject), reader, announcement).run();
    return 0;
  } catch (const std::exception& exception) {
    warn_of_end(announcement, exception);
    return 2;
  }
} catch (const std::exception& exception) {
  std::fprintf(stderr, "clrepro: warning: %s\n", exception.what());
  return 2;
}
