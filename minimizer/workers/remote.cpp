// The minimizer's end of a worker on another machine.
#include <fmt/core.h>

#include <array>
#include <unordered_set>

#include "base/files.h"
#include "format/text.h"
#include "minimizer/workers/protocol.h"
#include "minimizer/workers/worker.h"
#include "tools/sandbox.h"

namespace clrepro {
namespace {

/// ssh may never notice that the other machine froze.
constexpr Seconds longest_silence{20};
constexpr Seconds poll_interval{0.1};

/// Prefixes differ on whether they join their arguments for a shell, so the command goes to `sh` as its
/// input. It prefers this very program, which a shared file system provides.
std::string bootstrap_line() {
  std::string quoted;
  for (const char c : own_executable().string())
    quoted += c == '\'' ? std::string("'\\''") : std::string(1, c);
  return fmt::format("p='{}'; [ -x \"$p\" ] || p=clrepro; exec \"$p\" worker{}\n", quoted,
                     sandbox_flags_for_worker());
}

class RemoteWorker : public Worker {
 public:
  explicit RemoteWorker(const std::string& prefix) : ends_(connected_pair()), frames_(ends_[0]) {
    const Descriptor log = open_log(folder_.path() / "log");
    process_.emplace(Launch{.argv = {"sh", "-c", prefix + " sh"},
                            .descriptors = {{0, ends_[1].get()}, {1, ends_[1].get()}, {2, log.get()}}});
    ends_[1] = Descriptor();
  }

  /// A worker that sees its input end removes its files, and srun gives its allocation back.
  ~RemoteWorker() override {
    stop_sending(ends_[0]);
    if (!greeted_) process_->ask_to_end();
    process_->wait(Seconds(3));
  }

  void greet(const Cancelled& cancelled) {
    send(bootstrap_line(), cancelled);
    // There is no time limit: a job may wait in Slurm's queue for hours. A login may print anything first.
    while (!frames_.skip_past(worker_greeting)) {
      if (frames_.closed() || cancelled()) throw lost("it did not start");
      frames_.fill(poll_interval);
    }
    greeted_ = true;
  }

  Run run(const Candidate& candidate, const RunOptions& options, const Cancelled& cancelled) override {
    const std::filesystem::path file = folder_.path() / "candidate.cltrace";
    const ChunkStore no_chunks;
    Writer writer(file, candidate.trace.metadata);
    for (const auto& step : candidate.trace.steps) {
      send_chunks(*step, *candidate.trace.store, cancelled);
      writer.write(*step, no_chunks, Writer::Chunks::only_in_memory);
    }
    writer.finish(candidate.trace.metadata);
    send(frame(serialize(JobOrder{options, read_file(file)})), cancelled);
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
      const std::size_t before = bytes.size();
      if (!send_some(ends_[0], bytes, poll_interval)) throw lost("it hung up");
      if (bytes.size() < before) progressed = Clock::now();
    }
  }

  void send_chunks(const Step& step, const ChunkStore& store, const Cancelled& cancelled) {
    for_each_value(step, [&](const Value& value) {
      if (const auto* blob = value.get<Blob>())
        for (const ChunkId& id : blob->chunks)
          if (sent_.insert(id).second) send(frame(serialize(ChunkOrder{store.chunk(id)})), cancelled);
    });
  }

  Run await_reply(const Cancelled& cancelled) try {
    bool begun = false;
    for (auto heard = Clock::now();;) {
      while (const auto message = frames_.take()) {
        if (WorkerReply reply = parse_reply(*message)) return std::move(*reply);
        begun = true;
      }
      if (frames_.fill(poll_interval)) heard = Clock::now();
      if (!frames_.closed() && !cancelled() && Clock::now() - heard < longest_silence) continue;
      WorkerLost loss = lost(frames_.closed() ? "it hung up" : "it fell silent");
      loss.during_run = begun;
      throw loss;
    }
  } catch (const Error& error) {
    throw WorkerLost{error.what()};
  }

  ScratchFolder folder_;
  std::array<Descriptor, 2> ends_;
  FrameReader frames_;
  std::optional<Process> process_;
  std::unordered_set<ChunkId> sent_;
  bool greeted_ = false;
};

}  // namespace

std::unique_ptr<Worker> connect_worker(const std::string& prefix, const Cancelled& cancelled) {
  auto worker = std::make_unique<RemoteWorker>(prefix);
  worker->greet(cancelled);
  return worker;
}

}  // namespace clrepro
