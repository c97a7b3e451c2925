#include "capture/cuda/graphs.h"

#include "base/probe.h"
#include "capture/cuda/hooks.h"

namespace clrepro::cuda_layer {
namespace {

std::vector<CUgraphNode> nodes_in_order(const cuda::Driver& driver, CUgraph graph) {
  std::size_t count = 0;
  driver.cuGraphGetNodes(graph, nullptr, &count);
  std::vector<CUgraphNode> nodes(count);
  if (count > 0) driver.cuGraphGetNodes(graph, nodes.data(), &count);
  std::size_t edges = 0;
  driver.cuGraphGetEdges_v2(graph, nullptr, nullptr, nullptr, &edges);
  std::vector<CUgraphNode> from(edges);
  std::vector<CUgraphNode> to(edges);
  std::vector<CUgraphEdgeData> data(edges);
  if (edges > 0) driver.cuGraphGetEdges_v2(graph, from.data(), to.data(), data.data(), &edges);

  std::unordered_map<CUgraphNode, std::size_t> positions;
  for (CUgraphNode node : nodes) positions.emplace(node, positions.size());
  std::vector<std::size_t> awaited(count);
  std::vector<std::vector<std::size_t>> followers(count);
  for (std::size_t i = 0; i < edges; ++i) {
    ++awaited[positions[to[i]]];
    followers[positions[from[i]]].push_back(positions[to[i]]);
  }
  std::set<std::size_t> ready;
  for (std::size_t i = 0; i < count; ++i)
    if (awaited[i] == 0) ready.insert(i);
  std::vector<CUgraphNode> ordered;
  while (!ready.empty()) {
    const std::size_t next = ready.extract(ready.begin()).value();
    ordered.push_back(nodes[next]);
    for (const std::size_t follower : followers[next])
      if (--awaited[follower] == 0) ready.insert(follower);
  }
  return ordered;
}

template <class Parameters>
Launch launch_of_node(Recording& recording, const Parameters& node) {
  Launch launch = launch_of(recording, node.func ? static_cast<const void*>(node.func) : node.kern,
                            {node.gridDimX, node.gridDimY, node.gridDimZ},
                            {node.blockDimX, node.blockDimY, node.blockDimZ}, node.sharedMemBytes,
                            node.kernelParams, node.extra);
  launch.is_node = true;
  launch.captured_tensors = recording.tensors.captured_with(launch);
  return launch;
}

template <class Parameters>
Fill fill_of_node(const Parameters& node) {
  return {node.dst, node.value, node.elementSize, node.width, node.height, node.pitch};
}

template <class Answer>
Answer ask(CUresult (*question)(CUgraphNode, Answer*), CUgraphNode node) {
  Answer answer{};
  question(node, &answer);
  return answer;
}

std::vector<Command> read_node(Recording& recording, CUgraphNode node) {
  const cuda::Driver& driver = recording.driver;
  switch (ask(driver.cuGraphNodeGetType, node)) {
    case CU_GRAPH_NODE_TYPE_KERNEL: {
      Launch launch = launch_of_node(recording, ask(driver.cuGraphKernelNodeGetParams, node));
      for (const auto id : {CU_LAUNCH_ATTRIBUTE_COOPERATIVE, CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION})
        if (CUlaunchAttribute attribute{.id = id};
            driver.cuGraphKernelNodeGetAttribute(node, id, &attribute.value) == CUDA_SUCCESS)
          add_attribute(recording, launch, attribute);
      if (CUlaunchAttributeValue value{};
          driver.cuGraphKernelNodeGetAttribute(node, CU_LAUNCH_ATTRIBUTE_DEVICE_UPDATABLE_KERNEL_NODE,
                                               &value) == CUDA_SUCCESS &&
          value.deviceUpdatableKernelNode.deviceUpdatable != 0)
        return {std::move(launch),
                Unrecorded{"kernels may change a node of a graph; the trace has its first form"}};
      return {std::move(launch)};
    }
    case CU_GRAPH_NODE_TYPE_MEMCPY:
      return {copy_of(ask(driver.cuGraphMemcpyNodeGetParams, node))};
    case CU_GRAPH_NODE_TYPE_MEMSET:
      return {fill_of_node(ask(driver.cuGraphMemsetNodeGetParams, node))};
    case CU_GRAPH_NODE_TYPE_GRAPH:
      return commands_of(read_graph(recording, ask(driver.cuGraphChildGraphNodeGetGraph, node)));
    case CU_GRAPH_NODE_TYPE_EVENT_RECORD:
      return {EventRecord{ask(driver.cuGraphEventRecordNodeGetEvent, node)}};
    case CU_GRAPH_NODE_TYPE_WAIT_EVENT:
      return {EventWait{ask(driver.cuGraphEventWaitNodeGetEvent, node)}};
    case CU_GRAPH_NODE_TYPE_MEM_ALLOC: {
      const auto allocation = ask(driver.cuGraphMemAllocNodeGetParams, node);
      return {Allocation{allocation.dptr, allocation.bytesize}};
    }
    case CU_GRAPH_NODE_TYPE_MEM_FREE:
      return {Free{ask(driver.cuGraphMemFreeNodeGetParams, node)}};
    case CU_GRAPH_NODE_TYPE_EMPTY:
      return {};
    case CU_GRAPH_NODE_TYPE_HOST:
      return {Unrecorded{"a graph runs a host function; what that writes for the later nodes is missing"}};
    default:
      return {Unrecorded{"a graph has a conditional, semaphore or memory-operation node, which is left out"}};
  }
}

struct NodeRecorder {
  void operator()(const auto& command) const {
    record(recording, command, stream, [] { return CUDA_SUCCESS; });
  }
  void operator()(Copy copy) const {
    copy.is_node = true;
    record(recording, copy, stream, [] { return CUDA_SUCCESS; });
  }
  void operator()(const EventRecord& node) const {
    const ObjectId event = recording.streams.id_of(node.event);
    recording.streams.captured_events.erase(node.event);
    recording.log.pretend(Row::EventRecord, event, stream);
    recording.streams.record(event, stream);
  }
  void operator()(const EventWait& node) const {
    const ObjectId event = recording.streams.id_of(node.event);
    recording.log.pretend(Row::StreamWaitEvent, stream, event);
    recording.streams.wait(stream, event);
  }
  void operator()(const Allocation& node) const {
    recording.log.enter(Row::MemAllocAsync, node.size, stream);
    recording.memory.allocated(Row::MemAllocAsync, CUDA_SUCCESS, node.address, node.size);
  }
  void operator()(const Free& node) const {
    recording.log.pretend(Row::MemFreeAsync, recording.memory.free(node.address), stream);
  }
  void operator()(const Unrecorded& node) const { recording.log.note_gap(node.gap); }

  Recording& recording;
  ObjectId stream;
};

CUresult instantiate(Invocation& call, CUgraphExec* executable, CUgraph graph) {
  const CUresult status = note_refusal<Row::GraphInstantiate>(call);
  if (status == CUDA_SUCCESS) call.recording.graphs[*executable] = read_graph(call.recording, graph);
  return status;
}

CUresult instantiate_with_flags(Invocation& call, CUgraphExec* executable, CUgraph graph, Word flags) {
  if ((flags & CUDA_GRAPH_INSTANTIATE_FLAG_DEVICE_LAUNCH) != 0)
    call.recording.log.note_gap("kernels may launch a graph, which is not recorded");
  return instantiate(call, executable, graph);
}

CUresult instantiate_with_parameters(Invocation& call, CUgraphExec* executable, CUgraph graph,
                                     const CUDA_GRAPH_INSTANTIATE_PARAMS* parameters) {
  return instantiate_with_flags(call, executable, graph,
                                readable(word(parameters), sizeof *parameters) ? parameters->flags : 0);
}

CUresult destroy_graph(Invocation& call, CUgraphExec executable) {
  call.recording.graphs.erase(executable);
  return call.forward();
}

/// The executable goes on knowing its nodes by those of the graph that it was made from.
CUresult update_graph(Invocation& call, CUgraphExec executable, CUgraph graph) {
  const CUresult status = call.forward();
  if (status != CUDA_SUCCESS) return status;
  Graph updated = read_graph(call.recording, graph);
  Graph& known = call.recording.graphs[executable];
  known.resize(updated.size());
  for (std::size_t i = 0; i < known.size(); ++i) known[i].commands = std::move(updated[i].commands);
  return status;
}

CUresult launch_graph(Invocation& call, CUgraphExec executable, CUstream stream) {
  Recording& recording = call.recording;
  if (call.is_capturing(stream)) return call.forward();
  return record(recording, recording.graphs[executable], call.stream_id(stream), call.forwarder());
}

CUresult change_node(Invocation& call, CUgraphExec executable, CUgraphNode handle,
                     const std::function<void(Node&)>& change) {
  const CUresult status = call.forward();
  if (status != CUDA_SUCCESS) return status;
  Graph& graph = call.recording.graphs[executable];
  if (const auto node = std::ranges::find(graph, handle, &Node::handle); node != graph.end())
    change(*node);
  else
    call.recording.log.note_gap("a node of a child graph was changed; the trace has its earlier form");
  return status;
}

/// A kernel keeps its attributes.
void replace_command(Node& node, Command command) {
  auto* const earlier = node.commands.size() == 1 ? std::get_if<Launch>(node.commands.data()) : nullptr;
  if (auto* launch = std::get_if<Launch>(&command); launch && earlier)
    launch->attributes = earlier->attributes;
  node.commands = {std::move(command)};
}

CUresult set_kernel_node(Invocation& call, CUgraphExec graph, CUgraphNode handle,
                         const CUDA_KERNEL_NODE_PARAMS* kernel) {
  return change_node(call, graph, handle,
                     [&](Node& node) { replace_command(node, launch_of_node(call.recording, *kernel)); });
}

CUresult set_copy_node(Invocation& call, CUgraphExec graph, CUgraphNode handle, const CUDA_MEMCPY3D* copy) {
  return change_node(call, graph, handle, [&](Node& node) { node.commands = {copy_of(*copy)}; });
}

CUresult set_fill_node(Invocation& call, CUgraphExec graph, CUgraphNode handle,
                       const CUDA_MEMSET_NODE_PARAMS* fill) {
  return change_node(call, graph, handle, [&](Node& node) { node.commands = {fill_of_node(*fill)}; });
}

CUresult set_child_node(Invocation& call, CUgraphExec graph, CUgraphNode handle, CUgraph child) {
  return change_node(call, graph, handle,
                     [&](Node& node) { node.commands = commands_of(read_graph(call.recording, child)); });
}

template <class EventCommand>
CUresult set_event_node(Invocation& call, CUgraphExec graph, CUgraphNode handle, CUevent event) {
  return change_node(call, graph, handle, [&](Node& node) { node.commands = {EventCommand{event}}; });
}

CUresult set_any_node(Invocation& call, CUgraphExec graph, CUgraphNode handle, const CUgraphNodeParams* any) {
  return change_node(call, graph, handle, [&](Node& node) {
    if (any->type == CU_GRAPH_NODE_TYPE_KERNEL)
      replace_command(node, launch_of_node(call.recording, any->kernel));
    else if (any->type == CU_GRAPH_NODE_TYPE_MEMCPY)
      node.commands = {copy_of(any->memcpy.copyParams)};
    else if (any->type == CU_GRAPH_NODE_TYPE_MEMSET)
      node.commands = {fill_of_node(any->memset)};
    else
      call.recording.log.note_gap("cuGraphExecNodeSetParams changed a node that is no kernel, copy or fill");
  });
}

CUresult enable_node(Invocation& call, CUgraphExec graph, CUgraphNode handle, unsigned enabled) {
  return change_node(call, graph, handle, [&](Node& node) { node.enabled = enabled != 0; });
}

CUresult begin_capture(Invocation& call) {
  if (!call.recording.streams.has_open_capture()) call.recording.tensors.forget_captures();
  call.recording.streams.count_capture(1);
  const CUresult status = call.forward();
  if (status != CUDA_SUCCESS) call.recording.streams.count_capture(-1);
  return status;
}

/// A capture that has gone wrong ends too.
CUresult end_capture(Invocation& call, CUstream stream) {
  const bool was_capturing = call.is_capturing(stream);
  const CUresult status = note_refusal<Row::StreamEndCapture>(call);
  if (was_capturing && !call.is_capturing(stream)) call.recording.streams.count_capture(-1);
  return status;
}

}  // namespace

Graph read_graph(Recording& recording, CUgraph graph) {
  Graph nodes;
  for (CUgraphNode node : nodes_in_order(recording.driver, graph))
    nodes.push_back({node, read_node(recording, node)});
  return nodes;
}

std::vector<Command> commands_of(const Graph& graph) {
  std::vector<Command> commands;
  for (const Node& node : graph)
    if (node.enabled) commands.insert(commands.end(), node.commands.begin(), node.commands.end());
  return commands;
}

CUresult record(Recording& recording, const Graph& graph, ObjectId stream, const Forward& forward) {
  const std::vector<Command> commands = commands_of(graph);
  recording.log.enter(Row::GraphLaunch, stream, commands.size());
  for (const Command& command : commands) std::visit(NodeRecorder{recording, stream}, command);
  const CUresult status = forward();
  recording.log.leave(status);
  if (status != CUDA_SUCCESS && !cuda::is_sticky(status))
    recording.log.note_gap("the driver refused a graph, whose nodes are in the trace as if they had run");
  return status;
}

std::vector<Hook> graph_hooks() {
  return {hook<begin_capture>("cuStreamBeginCapture"),
          hook<begin_capture>("cuStreamBeginCaptureToGraph"),
          hook<end_capture>("cuStreamEndCapture"),
          hook<instantiate>("cuGraphInstantiate"),
          hook<instantiate_with_flags>("cuGraphInstantiateWithFlags"),
          hook<instantiate_with_parameters>("cuGraphInstantiateWithParams"),
          hook<destroy_graph>("cuGraphExecDestroy"),
          hook<update_graph>("cuGraphExecUpdate"),
          launching(hook<launch_graph>("cuGraphLaunch")),
          hook<set_kernel_node>("cuGraphExecKernelNodeSetParams"),
          hook<set_copy_node>("cuGraphExecMemcpyNodeSetParams"),
          hook<set_fill_node>("cuGraphExecMemsetNodeSetParams"),
          hook<set_child_node>("cuGraphExecChildGraphNodeSetParams"),
          hook<set_event_node<EventRecord>>("cuGraphExecEventRecordNodeSetEvent"),
          hook<set_event_node<EventWait>>("cuGraphExecEventWaitNodeSetEvent"),
          hook<set_any_node>("cuGraphExecNodeSetParams"),
          hook<enable_node>("cuGraphNodeSetEnabled")};
}

}  // namespace clrepro::cuda_layer
