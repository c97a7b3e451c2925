// The worker's end of the protocol.
#include <atomic>
#include <future>

#include "base/files.h"
#include "minimizer/minimize.h"
#include "minimizer/workers/protocol.h"
#include "minimizer/workers/worker.h"

namespace clrepro {
namespace {

class Server {
 public:
  explicit Server(Cancelled interrupted) : interrupted_(std::move(interrupted)) {}

  void serve() {
    write_standard_output(worker_greeting);
    while (!frames_.closed() && !interrupted_()) {
      if (const auto message = frames_.take())
        std::visit([&](const auto& order) { obey(order); }, parse_order(*message));
      else
        frames_.fill(Seconds(0.2));
    }
  }

 private:
  static void say(const WorkerReply& reply) { write_standard_output(frame(serialize(reply))); }
  static void say_alive() { say(std::nullopt); }

  void obey(const ChunkOrder& order) {
    data_.write_chunk(hash_chunk(order.bytes.data(), order.bytes.size()), order.bytes);
  }

  void obey(const JobOrder& order) {
    data_.flush();
    const std::filesystem::path trace = folder_.path() / "candidate.cltrace";
    write_file(trace, order.trace);
    say_alive();
    std::atomic<bool> abandoned = false;
    auto running = std::async(std::launch::async, [&] {
      return worker_.run_file(trace, order.options, [&] { return abandoned || interrupted_(); });
    });
    try {
      for (unsigned tick = 1; running.wait_for(std::chrono::milliseconds(100)) != std::future_status::ready;
           ++tick) {
        frames_.fill(Seconds(0));
        abandoned = frames_.closed();
        if (tick % 10 == 0 && !abandoned) say_alive();
      }
    } catch (const Error&) {
      abandoned = true;
      throw;
    }
    const Run reply = running.get();
    if (!abandoned && !interrupted_()) say(reply);
  }

  Cancelled interrupted_;
  Descriptor input_ = standard_input();
  FrameReader frames_{input_};
  ScratchFolder folder_;
  ScratchFolder cache_;
  std::filesystem::path data_path_ = folder_.path() / "data.cltrace";
  Writer data_{data_path_, {}};
  LocalWorker worker_{data_path_, cache_.path()};
};

}  // namespace

void serve_as_worker(std::function<bool()> interrupted) { Server(std::move(interrupted)).serve(); }

}  // namespace clrepro
