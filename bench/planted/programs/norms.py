"""Layer normalization and softmax in Triton."""

import sys

import torch
import triton
import triton.language as tl


@triton.jit
def normalize(x, gain, out, spread, width, BLOCK: tl.constexpr):
    row, columns = tl.program_id(0), tl.arange(0, BLOCK)
    inside = columns < width
    # plant overrun: , mask=inside, other=0.0 =>
    # plant overrun: row * width => (row + 1) * width
    # plant overrun: + columns => + columns - 1
    values = tl.load(x + row * width + columns, mask=inside, other=0.0)
    centered = tl.where(inside, values - tl.sum(values) / width, 0.0)
    deviation = tl.sqrt(tl.sum(centered * centered) / width + 1e-5)
    # plant overrun: + row => + row + 1
    tl.store(spread + row, deviation)
    # plant overrun: , mask=inside =>
    gains = tl.load(gain + columns, mask=inside)
    # plant overrun: , mask=inside =>
    # plant overrun: row * width => row * BLOCK
    tl.store(out + row * width + columns, centered / deviation * gains, mask=inside)


@triton.jit
def softmax(x, out, width, BLOCK: tl.constexpr):
    row, columns = tl.program_id(0), tl.arange(0, BLOCK)
    # plant overrun: columns < width => columns <= width
    values = tl.load(x + row * width + columns, mask=columns < width, other=-1e30)
    powers = tl.exp(values - tl.max(values))
    # plant overrun: columns < width => columns <= width
    tl.store(out + row * width + columns, powers / tl.sum(powers), mask=columns < width)


seed = int(sys.argv[1])
torch.manual_seed(seed)
rows, width = 33 + 2 * (seed % 9), 101 + 2 * (seed % 11)
spare, gain = torch.ones(4096, device="cuda"), torch.rand(width, device="cuda")
for _ in range(4):
    # plant unwritten: randn => empty @ values = tl.load(x
    x = torch.randn(rows, width, device="cuda")
    normalized, spread = torch.empty_like(x), torch.empty(rows, device="cuda")
    # plant overrun: (rows,) => (rows + 1,)
    normalize[(rows,)](x, gain, normalized, spread, width, BLOCK=128)
    # plant overrun: torch.empty_like(x) => x.new_empty(rows - 1, width) @ powers / tl.sum
    shares = torch.empty_like(x)
    softmax[(rows,)](normalized, shares, width, BLOCK=128)
    print(shares.max().item())
