"""The same seed gives different results: a graph convolution sums its messages with float atomics, in any
order."""

import sys

import torch
from torch_geometric.nn import GCNConv


def train():
    torch.manual_seed(0)
    x, target = torch.randn(2000, 32).to("cuda"), torch.randn(2000, 16).to("cuda")
    edges = torch.randint(0, 2000, (2, 100_000)).to("cuda")
    conv = GCNConv(32, 16).to("cuda")
    optimizer = torch.optim.SGD(conv.parameters(), lr=0.5)
    for _ in range(5):
        optimizer.zero_grad()
        out = conv(x, edges)
        (out - target).square().mean().backward()
        optimizer.step()
    return out.detach().cpu()


first, second = train(), train()
different = int((first != second).sum())
print(different, "of", first.numel(), "outputs differ, by up to", float((first - second).abs().max()))
sys.exit(1 if different else 0)
