"""A Triton store lacks its mask: the last tile overruns the output, quietly, into the next tensor of
PyTorch's cached segment."""

import sys

import torch
import triton
import triton.language as tl


@triton.jit
def bias_relu(x, bias, y, rows, TILE: tl.constexpr, WIDTH: tl.constexpr):
    r = tl.program_id(0) * TILE + tl.arange(0, TILE)[:, None]
    c = tl.arange(0, WIDTH)[None, :]
    inside = r < rows
    value = tl.load(x + r * WIDTH + c, mask=inside, other=0.0) + tl.load(bias + c)
    tl.store(y + r * WIDTH + c, tl.maximum(value, 0.0))


torch.manual_seed(0)
data = torch.randn(484, 128, device="cuda")
bias = torch.rand(128, device="cuda")
batches = data.split(128)  # the last has 100 rows
outputs = [torch.empty_like(b) for b in batches]
class_weights = torch.ones(4096, device="cuda")  # never given to the kernel
for x, y in zip(batches, outputs, strict=True):
    bias_relu[(triton.cdiv(len(x), 64),)](x, bias, y, len(x), TILE=64, WIDTH=128)
    print(len(x), "rows, output right:", torch.allclose(y, (x + bias).relu()), flush=True)
changed = int((class_weights != 1).sum())
print(changed, "class weights changed")
sys.exit(1 if changed else 0)
