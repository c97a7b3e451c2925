"""One bad index at step 25, which PyTorch reports at a later line.

python3 late_failure.py assert   an embedding's device-side assert (error 710)
python3 late_failure.py wild     an illegal address in a Triton kernel (error 700)
"""

import sys

import torch
import triton
import triton.language as tl


@triton.jit
def gather(table: tl.tensor, rows: tl.tensor, out: tl.tensor, count: int, BLOCK: tl.constexpr) -> None:
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    row = tl.load(rows + i, mask=i < count)
    tl.store(out + i, tl.load(table + row * 4096, mask=i < count), mask=i < count)


torch.manual_seed(0)
embedding, linear = torch.nn.Embedding(1000, 64).cuda(), torch.nn.Linear(64, 64).cuda()
table = torch.ones(1 << 22).cuda()
for step in range(30):
    tokens = torch.randint(1000, (512,))
    rows = tokens.int()
    if step == 25 and sys.argv[1] == "assert":
        tokens[77] = 1000
    if step == 25 and sys.argv[1] == "wild":
        rows[77] = 600000
    hidden = linear(embedding(tokens.cuda())).relu()
    picked = torch.empty(512).cuda()
    gather[(2,)](table, rows.cuda(), picked, 512, 256)
    total = (hidden.sum() + picked.sum()).item()
