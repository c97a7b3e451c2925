"""PyTorch 2.11 bug: the backward of embedding_bag(mode="max") narrows its offset to int32, and writes 4
GiB before a big table's gradient."""

import sys

import torch
import torch.nn.functional as F

ROWS, DIM, BAGS = 2_100_000, 1024, 16  # 4.3 GB, and as much again for the gradient
torch.manual_seed(0)
table = torch.zeros(ROWS, DIM, device="cuda", dtype=torch.float16, requires_grad=True)
offsets = torch.arange(0, 4 * BAGS, 4, device="cuda", dtype=torch.int32)

for first in (0, 1_000_000, 2_000_000, 2_099_000):  # from row 2097152 on, the offset needs 32 bits
    used = slice(first, first + 4 * BAGS)
    with torch.no_grad():
        table[used].normal_()
    ids = torch.arange(used.start, used.stop, device="cuda", dtype=torch.int32)
    table.grad = None
    pooled = F.embedding_bag(ids, table, offsets, mode="max")
    pooled.backward(torch.ones_like(pooled))
    total = float(table.grad[used].float().sum())
    print("rows from", first, "gradient sum", total, flush=True)
    if total != BAGS * DIM:
        sys.exit(1)
