// The worker's end of the protocol.
#include <unistd.h>

#include <atomic>
#include <future>

#include "base/files.h"
#include "minimizer/minimize.h"
#include "minimizer/workers/protocol.h"

namespace clrepro {
namespace {

class Server {
 public:
  explicit Server(Cancelled interrupted) : interrupted_(std::move(interrupted)) {}

  void serve() {
    write_all(STDOUT_FILENO, worker_greeting, "the worker's output");
    while (!inbox_.closed() && !interrupted_()) {
      if (const auto message = inbox_.take())
        std::visit([&](const auto& order) { obey(order); }, order_from(*message));
      else
        inbox_.fill(200);
    }
  }

 private:
  static void say(const Message& message) { write_all(STDOUT_FILENO, frame(message), "the worker's output"); }

  void obey(const SetupOrder& order) {
    worker_.emplace(ReplayOptions{.device = order.device, .reference = order.reference, .guard = order.guard},
                    data_path_, cache_.path());
  }

  void obey(const ChunkOrder& order) {
    data_.write_chunk(hash_chunk(order.bytes.data(), order.bytes.size()), order.bytes);
  }

  void obey(const JobOrder& order) {
    if (!worker_) throw Error("the worker was sent a job before its setup");
    data_.flush();
    const std::filesystem::path trace = folder_.path() / "candidate.cltrace";
    write_file(trace, order.trace);
    say(alive_message());
    std::atomic<bool> abandoned = false;
    auto running = std::async(std::launch::async, [&] {
      return worker_->run_file(trace, order.job, [&] { return abandoned || interrupted_(); });
    });
    try {
      for (unsigned tick = 1; running.wait_for(std::chrono::milliseconds(100)) != std::future_status::ready;
           ++tick) {
        inbox_.fill(0);
        abandoned = inbox_.closed();
        if (tick % 10 == 0 && !abandoned) say(alive_message());
      }
    } catch (const Error&) {
      abandoned = true;
      throw;
    }
    const Reply reply = running.get();
    if (!abandoned && !interrupted_()) say(to_message(reply));
  }

  Cancelled interrupted_;
  Inbox inbox_{STDIN_FILENO};
  ScratchFolder folder_;
  ScratchFolder cache_;
  std::filesystem::path data_path_ = folder_.path() / "data.cltrace";
  Writer data_{data_path_, {}};
  std::optional<LocalWorker> worker_;
};

}  // namespace

void serve_as_worker(std::function<bool()> interrupted) { Server(std::move(interrupted)).serve(); }

}  // namespace clrepro
