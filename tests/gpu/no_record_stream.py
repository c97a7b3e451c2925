"""An activation is freed while a side stream still has to copy it (no record_stream); the allocator reuses
it and the copy gets other data."""

import sys

import torch

N = 1 << 20
side = torch.cuda.Stream()
weight = torch.randn(4096, 4096, device="cuda")
product = torch.empty_like(weight)
saved = torch.zeros(6, N).pin_memory()

for step in range(6):
    activation = torch.full((N,), step + 1.0, device="cuda")
    side.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(side):
        for _ in range(20):  # other work that is queued ahead of the offload
            torch.mm(weight, weight, out=product)
        saved[step].copy_(activation, non_blocking=True)
    if step < 4:  # warm-up steps are timed, which hides the bug
        side.synchronize()
    del activation
    gradient = torch.full((N,), -7.0, device="cuda")
    torch.cuda.synchronize()
    del gradient
    wrong = int((saved[step] != step + 1).sum())
    print("step", step, "wrong", wrong, "first", float(saved[step, 0]), flush=True)
    if wrong:
        sys.exit(1)
