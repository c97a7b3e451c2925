"""The host refills one pinned staging buffer before its non_blocking copy has run, so a step gets a later
step's inputs."""

import sys

import torch

STEPS = 8
weight = torch.randn(4096, 4096, device="cuda")
product = torch.empty_like(weight)
staging = torch.zeros(32768, dtype=torch.int64).pin_memory()
request_ids = torch.zeros(32768, dtype=torch.int64, device="cuda")
served = torch.zeros(STEPS, 32768, dtype=torch.int64, device="cuda")

for step in range(STEPS):
    staging.fill_(100 + step)
    request_ids.copy_(staging, non_blocking=True)
    for _ in range(20):  # the forward pass
        torch.mm(weight, weight, out=product)
    torch.add(request_ids, 0, out=served[step])
    if step < 4:  # after this, the scheduler runs ahead of the GPU
        torch.cuda.synchronize()

got = served[:, 0].tolist()
print("served", got)
sys.exit(0 if got == list(range(100, 100 + STEPS)) else 1)
