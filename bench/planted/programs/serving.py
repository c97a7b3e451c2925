"""Serves requests through a CUDA graph, with uploads from pinned memory and an offload on a second stream."""

import sys

import torch

seed = int(sys.argv[1])
torch.manual_seed(seed)
size = 256 + 64 * (seed % 4)
side, graph = torch.cuda.Stream(), torch.cuda.CUDAGraph()
weight, bias = torch.randn(size, size, device="cuda"), torch.randn(size, device="cuda")
request = torch.zeros(size, size, device="cuda")
staging, saved = torch.zeros(size, size).pin_memory(), torch.zeros(size, size).pin_memory()
print((request @ weight + bias).relu().sum().item())
with torch.cuda.graph(graph):
    answer = (request @ weight + bias).relu()
for step in range(5):
    staging.fill_(step)
    # plant pinned: =True) => =True), staging.add_(step == 3)
    request.copy_(staging, non_blocking=True)
    # plant freed: bias.add_(1) => bias + 1 @ graph.replay()
    bias = bias.add_(1)
    # plant freed: weight.mul_(0.5) => weight * 0.5 @ graph.replay()
    weight = weight.mul_(0.5)
    graph.replay()
    # plant nan: * 2 => / (3 - step)
    activation = answer * 2
    side.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(side):
        saved.copy_(activation, non_blocking=True)
    # plant unordered: activation.record_stream(side) => pass @ gradient =
    activation.record_stream(side)
    del activation
    gradient = torch.full((size, size), -7.0, device="cuda")
    torch.cuda.synchronize()
    # plant unwritten: ones_like => empty_like
    print((gradient * torch.ones_like(gradient)).sum().item(), saved[0, 0].item())
    del gradient
