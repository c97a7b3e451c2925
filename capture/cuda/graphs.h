// An executable graph as the commands that it runs. Its nodes are read from the driver when it is
// instantiated, so a captured graph and one built by hand are recorded alike.
#pragma once

#include "capture/cuda/commands.h"

namespace clrepro::cuda_layer {

struct EventRecord {
  CUevent event = nullptr;
};
struct EventWait {
  CUevent event = nullptr;
};
struct Allocation {
  Word address = 0;
  Word size = 0;
};
struct Free {
  Word address = 0;
};
struct Unrecorded {
  const char* gap = nullptr;
};
using Command = std::variant<Launch, Copy, Fill, EventRecord, EventWait, Allocation, Free, Unrecorded>;

struct Node {
  CUgraphNode handle = nullptr;
  std::vector<Command> commands;  ///< several for a child graph
  bool enabled = true;
};
/// Each node comes after those that it depends on.
using Graph = std::vector<Node>;

Graph read_graph(Recording& recording, CUgraph graph);
std::vector<Command> commands_of(const Graph& graph);

/// Records the graph's commands on this stream, one after the other.
CUresult record(Recording& recording, const Graph& graph, ObjectId stream, const Forward& forward);

}  // namespace clrepro::cuda_layer
