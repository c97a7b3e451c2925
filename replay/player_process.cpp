#include "replay/player_process.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#include <cstring>

namespace clrepro {

using namespace std::chrono_literals;

PlayerProcess::PlayerProcess(Launch launch, Mode mode, bool show_output)
    : mode_(mode), show_output_(show_output) {
  std::array<int, 2> line{};
  std::array<int, 2> output{};
  const Descriptor page(::memfd_create("progress", MFD_CLOEXEC));
  if (::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, line.data()) != 0 ||
      ::pipe2(output.data(), O_CLOEXEC) != 0 || ::ftruncate(page.get(), sizeof(Progress)) != 0)
    throw system_error("cannot start a player");
  line_ = Descriptor(line[0]);
  output_ = Descriptor(output[0]);
  const Descriptor far_line(line[1]);
  const Descriptor far_output(output[1]);
  const Descriptor nothing = open_file("/dev/null", O_RDONLY);
  const int enabled = 1;
  ::setsockopt(line_.get(), SOL_SOCKET, SO_PASSCRED, &enabled, sizeof enabled);
  ::fcntl(output_.get(), F_SETFL, O_NONBLOCK);
  progress_ = &Progress::map(page.get());

  launch.descriptors = {{player_line, far_line.get()}, {player_progress, page.get()}};
  if (mode != Mode::debugger)
    launch.descriptors.insert({{0, nothing.get()}, {1, far_output.get()}, {2, far_output.get()}});
  launch.isolated = mode != Mode::debugger;
  process_.emplace(launch);
}

PlayerProcess::~PlayerProcess() {
  watch_.reset();
  ::munmap(progress_, sizeof(Progress));
}

HostState PlayerProcess::host() const {
  const auto place = [&](const Progress::Place& seen) {
    const bool known =
        static_cast<std::size_t>(seen.function) < functions().size();  // a kernel may have written here
    return CallPlace{seen.call_plus_one - 1, known ? seen.function : FunctionId{},
                     seen.thread == own_pid_ ? pid_ : seen.thread, seen.in_callback};
  };
  HostState host;
  if (progress_->last.call_plus_one != 0) host.last = place(progress_->last);
  for (const Progress::Place& seen : progress_->open)
    if (seen.call_plus_one != 0) host.open.push_back(place(seen));
  return host;
}

void PlayerProcess::read_output(std::string& tail) {
  constexpr std::size_t kept = 16 << 10;
  std::array<char, 65536> bytes;
  const ssize_t size = ::read(output_.get(), bytes.data(), bytes.size());
  if (size == 0) output_ = Descriptor();
  if (size <= 0) return;
  if (show_output_) std::fwrite(bytes.data(), 1, size, stderr);
  tail.append(bytes.data(), size);
  if (tail.size() > kept) tail.erase(0, tail.size() - kept);
}

bool PlayerProcess::play(const Job& job, const RunRequest& request, Run& run,
                         const std::function<void(const Note&)>& take) {
  using Clock = std::chrono::steady_clock;
  std::memset(static_cast<void*>(progress_), 0, sizeof(Progress));
  if (watch_ || mode_ == Mode::debugger) send_note(line_.get(), Topic::job, words_of(job));
  if (mode_ == Mode::debugger) {
    process_->wait();
    return false;
  }

  // Loading a driver, and the trace, is no hang.
  HangTimer start_timer(std::max<Seconds>(request.timeout, 120s));
  HangTimer timer(request.timeout);
  const auto began = Clock::now();
  auto progressed = began;
  std::uint64_t steps = 0;
  bool reusable = false;
  for (bool over = false; !over;) {
    std::array<pollfd, 2> sources = {{{line_.get(), POLLIN}, {output_.get(), POLLIN}}};
    ::poll(sources.data(), sources.size(), line_ ? 20 : 0);
    if (sources[1].revents != 0) read_output(run.output);
    const auto now = Clock::now();
    if (steps != 0) run.longest_wait = std::max<Seconds>(run.longest_wait, now - progressed);
    if (std::exchange(steps, progress_->steps.load()) != steps) progressed = now;

    if (sources[0].revents != 0) {
      const auto note = receive_note(line_.get());
      if (!note) {
        line_ = Descriptor();
      } else if (note->topic == Topic::hello && !watch_) {
        pid_ = note->sender;
        own_pid_ = std::stoi(note->words.at(0));
        watch_.emplace(pid_, true);
        send_note(line_.get(), Topic::job, words_of(job));
      } else {
        take(*note);
        over = reusable = note->topic == Topic::done && !note->words.empty();
        over = over || note->topic == Topic::outcome || note->topic == Topic::obstacle;
      }
    } else if (!watch_) {
      if (line_) continue;
      read_output(run.output);
      throw Error("the player did not start: " + run.output);
    } else if (const auto ending = watch_->wait(line_ ? 0ms : 5ms)) {
      pollfd rest{line_.get(), POLLIN};
      if (::poll(&rest, 1, 0) > 0) continue;  // its last notes
      if (const Outcome outcome = judge_ending(*ending, host()); outcome.kind() != OutcomeKind::ok)
        run.outcome = outcome;
      // A player has no application: a stack without the driver's frames is one that a kernel has damaged.
      if (run.outcome.site == Site::application) {
        run.outcome.site = Site::unknown;
        run.outcome.signature.module.clear();
      }
      over = true;
    } else if (request.cancelled && request.cancelled()) {
      run.outcome = {};
      over = true;
    }
    if (const auto hang = over || !watch_
                              ? std::nullopt
                              : (steps == 0 ? start_timer : timer).check(steps, host(), *watch_)) {
      run.outcome = *hang;
      over = true;
    }
  }
  if (output_) read_output(run.output);
  run.seconds = Clock::now() - began;
  return reusable;
}

}  // namespace clrepro
