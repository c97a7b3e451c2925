"""An embedding and a tiled matrix product in Triton."""

import sys

import torch
import triton
import triton.language as tl


@triton.jit
def embed(ids, table, out, count, WIDTH: tl.constexpr, TILE: tl.constexpr):
    rows, columns = tl.program_id(0) * TILE + tl.arange(0, TILE), tl.arange(0, WIDTH)[None, :]
    inside = rows < count
    # plant overrun: , mask=inside, other=0 => ) * (rows < count
    chosen = tl.load(ids + rows, mask=inside, other=0)
    # plant overrun: chosen[:, None] => (chosen[:, None] + 1)
    values = tl.load(table + chosen[:, None] * WIDTH + columns)
    # plant overrun: , mask=inside[:, None] =>
    tl.store(out + rows[:, None] * WIDTH + columns, values, mask=inside[:, None])


@triton.jit
def multiply(a, b, out, height, width, DEPTH: tl.constexpr, TILE: tl.constexpr):
    rows = tl.program_id(0) * TILE + tl.arange(0, TILE)[:, None]
    columns = tl.program_id(1) * TILE + tl.arange(0, TILE)[None, :]
    inner = tl.arange(0, DEPTH)
    # plant overrun: , mask=rows < height, other=0.0 =>
    left = tl.load(a + rows * DEPTH + inner[None, :], mask=rows < height, other=0.0)
    # plant overrun: , mask=columns < width, other=0.0 =>
    # plant overrun: * width => * height
    right = tl.load(b + inner[:, None] * width + columns, mask=columns < width, other=0.0)
    # plant overrun: (rows < height) & (columns < width) => columns < width
    # plant overrun: (rows < height) & (columns < width) => rows < height
    tl.store(out + rows * width + columns, tl.dot(left, right), mask=(rows < height) & (columns < width))


seed = int(sys.argv[1])
torch.manual_seed(seed)
count, width, words = 71 + 2 * (seed % 10), 45 + 2 * (seed % 7), 61
table, weights = torch.randn(words, 32, device="cuda"), torch.randn(32, width, device="cuda")
for step in range(5):
    ids = (torch.arange(count) + step) % words
    # plant index: 0 if => words + 3 if @ on_device = ids
    # plant index: 0 if => 900 if @ on_device = ids
    # plant fatal: 0 if => 1 << 28 if @ on_device = ids
    ids[seed % count] = 0 if step == 3 else 1
    on_device = ids.cuda()
    # plant overrun: count, 32 => count, 31 @ tl.store(out + rows[:, None]
    hidden = torch.empty(count, 32, device="cuda")
    embed[(triton.cdiv(count, 16),)](on_device, table, hidden, count, WIDTH=32, TILE=16)
    scores = torch.empty(count, width, device="cuda")
    grid = (triton.cdiv(count, 32), triton.cdiv(width, 32))
    multiply[grid](hidden, weights, scores, count, width, DEPTH=32, TILE=32)
    print(scores.sum().item())
