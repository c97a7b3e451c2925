// What the minimizer and a worker on another machine say to each other.
//
// The worker prints `worker_greeting`. The minimizer sends "setup", then for each candidate a "chunk" for
// each piece of data that this worker has not had, and "job". The worker sends "alive" every second until it
// can send "reply". Either side ends the talk by closing its output.
#pragma once

#include <variant>

#include "minimizer/workers/message.h"
#include "minimizer/workers/worker.h"

namespace clrepro {

inline constexpr std::string_view worker_greeting = "clrepro worker, protocol 1\n";

struct SetupOrder {
  std::string device;
  std::string reference;
  bool guard = false;
  bool operator==(const SetupOrder&) const = default;
};
struct ChunkOrder {
  std::string bytes;
  bool operator==(const ChunkOrder&) const = default;
};
struct JobOrder {
  WorkerJob job;
  std::string trace;  ///< a trace file without its chunks
  bool operator==(const JobOrder&) const = default;
};
using Order = std::variant<SetupOrder, ChunkOrder, JobOrder>;

Message to_message(const Order& order);
Message to_message(const Reply& reply);

// These throw Error for any other message.
Order order_from(const Message& message);
Reply reply_from(const Message& message);

inline Message alive_message() { return {"alive"}; }

}  // namespace clrepro
