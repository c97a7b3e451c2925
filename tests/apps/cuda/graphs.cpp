// The test driver's graphs. Each is a chain of nodes, in the order in which they were added.
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <utility>

#include "driver.h"

struct CUgraph_st {
  std::vector<CUgraphNode> nodes;
};
struct CUgraphExec_st {
  struct Node {
    CUgraphNode original;
    CUgraphNode own;
    bool is_enabled = true;
  };
  std::vector<Node> nodes;
};

namespace {

void run(const CUgraphNode_st& node) {
  while (has_fault("hang")) ::pause();
  if (node.type == CU_GRAPH_NODE_TYPE_KERNEL)
    ptx_machine::launch(*node.launch.func, node.values, node.launch.gridDimX, node.launch.blockDimX);
  if (node.type == CU_GRAPH_NODE_TYPE_MEMCPY)
    std::memcpy(at(node.copy.dstDevice), at(node.copy.srcDevice), node.copy.WidthInBytes);
  if (node.type == CU_GRAPH_NODE_TYPE_MEMSET)
    std::fill_n(at<unsigned>(node.fill.dst), node.fill.width, node.fill.value);
  if (node.type == CU_GRAPH_NODE_TYPE_GRAPH)
    for (CUgraphNode inner : node.child->nodes) run(*inner);
}

CUresult add_node(CUgraphNode* place, CUgraph graph, CUgraphNode node) {
  graph->nodes.push_back(node);
  return answer(place, node);
}

CUgraphExec_st::Node& find_node(CUgraphExec executable, CUgraphNode original) {
  return *std::ranges::find(executable->nodes, original, &CUgraphExec_st::Node::original);
}

}  // namespace

CUgraphNode kernel_node(const CUDA_KERNEL_NODE_PARAMS& launch) {
  auto* node = new CUgraphNode_st{CU_GRAPH_NODE_TYPE_KERNEL, launch,
                                  std::vector<ptx_machine::Bits>(launch.func->sizes.size())};
  for (std::size_t i = 0; i < node->values.size(); ++i) {
    std::memcpy(&node->values[i], launch.kernelParams[i], launch.func->sizes[i]);
    node->pointers.push_back(&node->values[i]);
  }
  node->launch.kernelParams = node->pointers.data();
  return node;
}

CUresult submit(CUgraphNode node, CUstream stream) {
  return is_captured(stream) ? add_node(nullptr, stream->capture, node) : enqueue([node] { run(*node); });
}

extern "C" {

CUresult cuStreamBeginCapture(CUstream stream, CUstreamCaptureMode) {
  ++open_captures;
  return answer(&stream->capture, new CUgraph_st);
}
CUresult cuStreamEndCapture(CUstream stream, CUgraph* graph) {
  if (!is_captured(stream)) return CUDA_ERROR_ILLEGAL_STATE;
  --open_captures;
  return answer(graph, std::exchange(stream->capture, nullptr));
}
CUresult cuStreamIsCapturing(CUstream stream, CUstreamCaptureStatus* status) {
  return answer(status,
                is_captured(stream) ? CU_STREAM_CAPTURE_STATUS_ACTIVE : CU_STREAM_CAPTURE_STATUS_NONE);
}

CUresult cuGraphCreate(CUgraph* graph, unsigned) { return answer(graph, new CUgraph_st); }
CUresult cuGraphAddKernelNode(CUgraphNode* node, CUgraph graph, const CUgraphNode*, std::size_t,
                              const CUDA_KERNEL_NODE_PARAMS* launch) {
  return add_node(node, graph, kernel_node(*launch));
}
CUresult cuGraphAddMemcpyNode(CUgraphNode* node, CUgraph graph, const CUgraphNode*, std::size_t,
                              const CUDA_MEMCPY3D* copy, CUcontext) {
  return add_node(node, graph, new CUgraphNode_st{.type = CU_GRAPH_NODE_TYPE_MEMCPY, .copy = *copy});
}
CUresult cuGraphAddMemsetNode(CUgraphNode* node, CUgraph graph, const CUgraphNode*, std::size_t,
                              const CUDA_MEMSET_NODE_PARAMS* fill, CUcontext) {
  return add_node(node, graph, new CUgraphNode_st{.type = CU_GRAPH_NODE_TYPE_MEMSET, .fill = *fill});
}
CUresult cuGraphAddEmptyNode(CUgraphNode* node, CUgraph graph, const CUgraphNode*, std::size_t) {
  return add_node(node, graph, new CUgraphNode_st);
}
CUresult cuGraphAddChildGraphNode(CUgraphNode* node, CUgraph graph, const CUgraphNode*, std::size_t,
                                  CUgraph child) {
  return add_node(node, graph,
                  new CUgraphNode_st{.type = CU_GRAPH_NODE_TYPE_GRAPH, .child = new CUgraph_st(*child)});
}
CUresult cuGraphAddEventRecordNode(CUgraphNode* node, CUgraph graph, const CUgraphNode*, std::size_t,
                                   CUevent event) {
  return add_node(node, graph, new CUgraphNode_st{.type = CU_GRAPH_NODE_TYPE_EVENT_RECORD, .event = event});
}
CUresult cuGraphAddEventWaitNode(CUgraphNode* node, CUgraph graph, const CUgraphNode*, std::size_t,
                                 CUevent event) {
  return add_node(node, graph, new CUgraphNode_st{.type = CU_GRAPH_NODE_TYPE_WAIT_EVENT, .event = event});
}
CUresult cuGraphAddMemAllocNode(CUgraphNode* node, CUgraph graph, const CUgraphNode*, std::size_t,
                                CUDA_MEM_ALLOC_NODE_PARAMS* allocation) {
  cuMemAlloc(&allocation->dptr, allocation->bytesize);
  return add_node(node, graph,
                  new CUgraphNode_st{.type = CU_GRAPH_NODE_TYPE_MEM_ALLOC, .allocation = *allocation});
}
CUresult cuGraphAddMemFreeNode(CUgraphNode* node, CUgraph graph, const CUgraphNode*, std::size_t,
                               Address address) {
  return add_node(node, graph,
                  new CUgraphNode_st{.type = CU_GRAPH_NODE_TYPE_MEM_FREE, .allocation = {.dptr = address}});
}

/// The last first, so that only the edges give the order.
CUresult cuGraphGetNodes(CUgraph graph, CUgraphNode* nodes, std::size_t* count) {
  if (nodes) std::ranges::reverse_copy(graph->nodes, nodes);
  return answer(count, graph->nodes.size());
}
CUresult cuGraphGetEdges_v2(CUgraph graph, CUgraphNode* from, CUgraphNode* to, CUgraphEdgeData*,
                            std::size_t* count) {
  if (from) std::copy(graph->nodes.begin(), graph->nodes.end() - 1, from);
  if (to) std::copy(graph->nodes.begin() + 1, graph->nodes.end(), to);
  return answer(count, graph->nodes.size() - 1);
}
CUresult cuGraphNodeGetType(CUgraphNode node, CUgraphNodeType* type) { return answer(type, node->type); }
CUresult cuGraphKernelNodeGetParams(CUgraphNode node, CUDA_KERNEL_NODE_PARAMS* launch) {
  return answer(launch, node->launch);
}
CUresult cuGraphMemcpyNodeGetParams(CUgraphNode node, CUDA_MEMCPY3D* copy) {
  return answer(copy, node->copy);
}
CUresult cuGraphMemsetNodeGetParams(CUgraphNode node, CUDA_MEMSET_NODE_PARAMS* fill) {
  return answer(fill, node->fill);
}
CUresult cuGraphChildGraphNodeGetGraph(CUgraphNode node, CUgraph* child) {
  return answer(child, node->child);
}
CUresult cuGraphEventRecordNodeGetEvent(CUgraphNode node, CUevent* event) {
  return answer(event, node->event);
}
CUresult cuGraphEventWaitNodeGetEvent(CUgraphNode node, CUevent* event) { return answer(event, node->event); }
CUresult cuGraphMemAllocNodeGetParams(CUgraphNode node, CUDA_MEM_ALLOC_NODE_PARAMS* allocation) {
  return answer(allocation, node->allocation);
}
CUresult cuGraphMemFreeNodeGetParams(CUgraphNode node, Address* address) {
  return answer(address, node->allocation.dptr);
}

CUresult cuGraphInstantiateWithFlags(CUgraphExec* executable, CUgraph graph, unsigned long long) {
  *executable = new CUgraphExec_st;
  for (CUgraphNode node : graph->nodes) (*executable)->nodes.push_back({node, node});
  return CUDA_SUCCESS;
}
CUresult cuGraphExecKernelNodeSetParams(CUgraphExec executable, CUgraphNode node,
                                        const CUDA_KERNEL_NODE_PARAMS* launch) {
  return answer(&find_node(executable, node).own, kernel_node(*launch));
}
CUresult cuGraphNodeSetEnabled(CUgraphExec executable, CUgraphNode node, unsigned is_enabled) {
  return answer(&find_node(executable, node).is_enabled, is_enabled != 0);
}
CUresult cuGraphLaunch(CUgraphExec executable, CUstream stream) {
  CUresult status = CUDA_SUCCESS;
  for (const auto& node : executable->nodes)
    if (node.is_enabled) status = submit(node.own, stream);
  return status;
}

}  // extern "C"
