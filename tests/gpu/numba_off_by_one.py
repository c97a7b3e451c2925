"""A Numba kernel counts its columns from 1: every result lands one place late, and the last one 4 bytes
past the array."""

import sys

import numpy as np

np.row_stack = np.vstack  # NumPy 2.5 dropped it, and Numba still asks for it
from numba import cuda  # noqa: E402


@cuda.jit(lineinfo=True)
def smooth(src, dst):
    i = cuda.grid(1)
    if i < src.shape[0]:
        dst[i] = (src[i] + src[min(i + 1, src.shape[0] - 1)]) / 2


@cuda.jit(lineinfo=True)
def measure(side, shapes):
    i = cuda.grid(1)
    if i < side.shape[0]:
        shapes[i, 1] = 4 * side[i]
        shapes[i, 2] = side[i] * side[i]


N = 40_003
blocks = (N + 127) // 128
a = cuda.to_device(np.linspace(1, 9, N, dtype=np.float32))
b = cuda.device_array_like(a)
for _ in range(6):
    smooth[blocks, 128](a, b)
    a, b = b, a
shapes = cuda.to_device(np.zeros((N, 2), np.float32))
measure[blocks, 128](a, shapes)
side = a.copy_to_host()
same = np.allclose(shapes.copy_to_host(), np.stack([4 * side, side * side], 1))
print("ok" if same else "WRONG")
sys.exit(0 if same else 1)
