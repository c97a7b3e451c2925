"""Gives a Triton kernel three tensors of different types. It runs none of PyTorch's own kernels."""

import torch
import triton
import triton.language as tl


@triton.jit
def weigh(out, values, counts, size: tl.constexpr):
    index = tl.arange(0, size)
    tl.store(out + index, tl.load(values + index) * tl.load(counts + index))


values = torch.full((4, 16), 1.5, dtype=torch.bfloat16).cuda()
counts = torch.arange(64).cuda()
out = torch.empty(2, 2, 16, device="cuda")
weigh[(1,)](out, values, counts, 64)
print(out.cpu().sum().item())
