// The minimizer's end of a worker on another machine.
#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>
#include <sys/socket.h>

#include <array>
#include <csignal>
#include <unordered_set>

#include "base/files.h"
#include "format/text.h"
#include "minimizer/workers/protocol.h"

namespace clrepro {
namespace {

/// ssh may never notice that the other machine froze.
constexpr Seconds longest_silence{20};
constexpr int poll_milliseconds = 100;

/// Prefixes differ on whether they join their arguments for a shell, so the command goes to `sh` as its
/// input. It prefers this very program, which a shared file system provides.
std::string bootstrap_line() {
  std::string quoted;
  for (const char c : std::filesystem::read_symlink("/proc/self/exe").string())
    quoted += c == '\'' ? std::string("'\\''") : std::string(1, c);
  return fmt::format("p='{}'; [ -x \"$p\" ] || p=clrepro; exec \"$p\" worker\n", quoted);
}

/// Sockets rather than pipes, since writing to a closed one need not raise SIGPIPE.
std::array<Descriptor, 2> connected_pair() {
  std::array<int, 2> ends{};
  if (::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0)
    throw system_error("cannot start a worker");
  return {Descriptor(ends[0]), Descriptor(ends[1])};
}

class RemoteWorker : public Worker {
 public:
  explicit RemoteWorker(const std::string& prefix) : ends_(connected_pair()), inbox_(ends_[0].get()) {
    const Descriptor log = open_file(folder_.path() / "log", O_WRONLY | O_CREAT | O_APPEND);
    process_.emplace(Launch{.argv = {"sh", "-c", prefix + " sh"},
                            .descriptors = {{0, ends_[1].get()}, {1, ends_[1].get()}, {2, log.get()}}});
    ends_[1] = Descriptor();
  }

  /// A worker that sees its input end removes its files, and srun gives its allocation back.
  ~RemoteWorker() override {
    ::shutdown(ends_[0].get(), SHUT_WR);
    if (!greeted_) ::kill(-process_->pid(), SIGTERM);
    process_->wait(Seconds(3));
  }

  void greet(const ReplayOptions& options, const Cancelled& cancelled) {
    send(bootstrap_line(), cancelled);
    // There is no time limit: a job may wait in Slurm's queue for hours. A login may print anything first.
    while (!inbox_.skip_past(worker_greeting)) {
      if (inbox_.closed() || cancelled()) throw lost("it did not start");
      inbox_.fill(poll_milliseconds);
    }
    greeted_ = true;
    send(frame(to_message(SetupOrder{options.device, options.reference, options.guard})), cancelled);
  }

  Reply run(const Subject& subject, const WorkerJob& job, const Cancelled& cancelled) override {
    const std::filesystem::path file = folder_.path() / "candidate.cltrace";
    const ChunkStore no_chunks;
    Writer writer(file, subject.trace.metadata);
    for (const auto& step : subject.trace.steps) {
      send_chunks(*step, *subject.trace.store, cancelled);
      writer.write(*step, no_chunks, Writer::Chunks::only_in_memory);
    }
    writer.finish(subject.trace.metadata);
    send(frame(to_message(JobOrder{job, read_file(file)})), cancelled);
    return await_reply(cancelled);
  }

 private:
  using Clock = std::chrono::steady_clock;

  /// With the last line that the command printed, which usually has the cause.
  WorkerLost lost(const std::string& reason) const {
    std::string log = read_file(folder_.path() / "log");
    log.erase(log.find_last_not_of(" \r\n") + 1);
    return {log.empty() ? reason : reason + ": " + printable(log.substr(log.rfind('\n') + 1))};
  }

  void send(std::string_view bytes, const Cancelled& cancelled) {
    for (auto progressed = Clock::now(); !bytes.empty();) {
      if (cancelled() || Clock::now() - progressed > longest_silence) throw lost("it stopped reading");
      pollfd wanted{.fd = ends_[0].get(), .events = POLLOUT};
      if (::poll(&wanted, 1, poll_milliseconds) <= 0) continue;
      const ssize_t size = ::send(wanted.fd, bytes.data(), bytes.size(), MSG_NOSIGNAL | MSG_DONTWAIT);
      if (size < 0 && errno != EAGAIN && errno != EINTR) throw lost("it hung up");
      if (size <= 0) continue;
      bytes.remove_prefix(size);
      progressed = Clock::now();
    }
  }

  void send_chunks(const Step& step, const ChunkStore& store, const Cancelled& cancelled) {
    for_each_value(step, [&](const Value& value) {
      if (const auto* blob = value.get<Blob>())
        for (const ChunkId& id : blob->chunks)
          if (sent_.insert(id).second) send(frame(to_message(ChunkOrder{store.chunk(id)})), cancelled);
    });
  }

  Reply await_reply(const Cancelled& cancelled) try {
    bool begun = false;
    for (auto heard = Clock::now();;) {
      while (const auto message = inbox_.take()) {
        if (*message != alive_message()) return reply_from(*message);
        begun = true;
      }
      if (inbox_.fill(poll_milliseconds)) heard = Clock::now();
      if (!inbox_.closed() && !cancelled() && Clock::now() - heard < longest_silence) continue;
      WorkerLost loss = lost(inbox_.closed() ? "it hung up" : "it fell silent");
      loss.during_run = begun;
      throw loss;
    }
  } catch (const Error& error) {
    throw WorkerLost{error.what()};
  }

  ScratchFolder folder_;
  std::array<Descriptor, 2> ends_;
  Inbox inbox_;
  std::optional<Process> process_;
  std::unordered_set<ChunkId> sent_;
  bool greeted_ = false;
};

}  // namespace

std::unique_ptr<Worker> connect_worker(const std::string& prefix, const ReplayOptions& options,
                                       const Cancelled& cancelled) {
  auto worker = std::make_unique<RemoteWorker>(prefix);
  worker->greet(options, cancelled);
  return worker;
}

}  // namespace clrepro
