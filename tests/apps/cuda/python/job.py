"""A job whose last step has a bad index: job.py operator|triton|pair|cupy."""

import sys

import cupy as cp
import numpy as np
import torch
import triton
import triton.language as tl


@triton.jit
def secret_shift(index: int) -> int:
    return index + 1


@triton.jit
def look_up(ids: torch.Tensor, BLOCK: tl.constexpr) -> None:
    tl.load(ids + secret_shift(BLOCK))


@triton.jit
def look_up_shifted(ids: torch.Tensor, shifts: torch.Tensor) -> None:
    tl.load(ids + tl.load(shifts))


SOURCE = """extern "C" __global__ void scatter(const int* ids, int* out, int count) {
  if (threadIdx.x < count) out[ids[threadIdx.x] * 4096L] = 1;
}"""

for step in range(4):
    if sys.argv[1] == "cupy":
        numbers = np.zeros(64, np.int32)
        numbers[19] = 900000 if step == 3 else 0
        arguments = (cp.asarray(numbers), cp.asarray(np.ones(64, np.int32)), np.int32(64))
        cp.RawModule(code=SOURCE).get_function("scatter")((1,), (64,), arguments)
    elif sys.argv[1] == "pair":
        ids, shifts = torch.zeros((4, 16)), torch.zeros((4, 16))
        ids[1, 3], shifts[0, 5] = 17, 18
        ids[2, 9], shifts[2, 9] = 3000, 500 * step
        look_up_shifted[(1,)](ids, shifts)
    else:
        ids = torch.zeros((4, 16))
        ids[2, 9] = 5000 if step == 3 else step
        if sys.argv[1] == "operator":
            torch.ops.aten.embedding.default(ids, float("inf"))
        else:
            look_up[lambda meta: (64 // meta["BLOCK"],)](ids, BLOCK=32)
    torch.cuda.synchronize()
