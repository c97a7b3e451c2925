// What the minimizer and a worker on another machine say to each other. worker.capnp has the messages.
//
// The worker prints `worker_greeting`. For each candidate the minimizer sends a chunk for each piece of data
// that this worker has not had, and then the job. The worker says every second that it is alive, until it can
// send the run. Either side ends the talk by closing its output.
#pragma once

#include <optional>
#include <string>
#include <variant>

#include "minimizer/workers/framing.h"
#include "replay/run.h"

namespace clrepro {

inline constexpr std::string_view worker_greeting = "clrepro worker, protocol 2\n";

struct ChunkOrder {
  std::string bytes;
  bool operator==(const ChunkOrder&) const = default;
};
struct JobOrder {
  RunOptions options;
  std::string trace;  ///< a trace file without its chunks
  bool operator==(const JobOrder&) const = default;
};
using WorkerOrder = std::variant<ChunkOrder, JobOrder>;

/// Without a run, it says that the worker is alive.
using WorkerReply = std::optional<Run>;

std::string serialize(const WorkerOrder& order);
std::string serialize(const WorkerReply& reply);

// These throw Error for any other bytes.
WorkerOrder parse_order(const std::string& message);
WorkerReply parse_reply(const std::string& message);

}  // namespace clrepro
