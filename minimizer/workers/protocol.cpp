#include "minimizer/workers/protocol.h"

#include "minimizer/workers/worker.capnp.h"
#include "replay/wire.h"

namespace clrepro {

std::string serialize(const WorkerOrder& order) {
  return wire::write_message<schema::WorkerOrder>([&](schema::WorkerOrder::Builder out) {
    if (const auto* chunk = std::get_if<ChunkOrder>(&order)) return out.setChunk(wire::as_data(chunk->bytes));
    auto job = out.initJob();
    wire::put(job.initOptions(), std::get<JobOrder>(order).options);
    job.setTrace(wire::as_data(std::get<JobOrder>(order).trace));
  });
}

std::string serialize(const WorkerReply& reply) {
  return wire::write_message<schema::WorkerReply>([&](schema::WorkerReply::Builder out) {
    if (reply)
      wire::put(out.initRun(), *reply);
    else
      out.setAlive();
  });
}

WorkerOrder parse_order(const std::string& message) {
  return wire::read_message<schema::WorkerOrder>(message, [](schema::WorkerOrder::Reader in) -> WorkerOrder {
    if (in.isJob())
      return JobOrder{wire::options_of(in.getJob().getOptions()), wire::text(in.getJob().getTrace())};
    if (in.isChunk() && in.getChunk().size() > 0 && in.getChunk().size() <= chunk_size)
      return ChunkOrder{wire::text(in.getChunk())};
    throw Error("the worker was sent a message that it does not know");
  });
}

WorkerReply parse_reply(const std::string& message) {
  return wire::read_message<schema::WorkerReply>(message, [](schema::WorkerReply::Reader in) -> WorkerReply {
    if (in.isRun()) return wire::run_of(in.getRun());
    if (in.isAlive()) return std::nullopt;
    throw Error("a worker sent a message that the minimizer does not know");
  });
}

}  // namespace clrepro
