"""Multiplies sparse matrices with pyopencl. The last has a column that was never filled in."""

import numpy as np
import pyopencl as cl

context = cl.create_some_context(interactive=False)
queue = cl.CommandQueue(context)
SOURCE = r"""
kernel void secret_product(global const int* column, global const float* x, global float* y, float scale,
                           local float* tile) {
  tile[get_local_id(0)] = x[column[get_global_id(0)]];  // é, "quotes" and a \ here
  y[get_global_id(0)] = scale * tile[get_local_id(0)];
}
"""
kernel = cl.Program(context, SOURCE).build().secret_product
for matrix in range(3):
    column = np.arange(4096, dtype=np.int32)[::-1].copy()
    if matrix == 2:
        column[613] = np.iinfo(np.int32).max
    x = np.linspace(0, 1, 4096, dtype=np.float32)
    buffers = [cl.Buffer(context, cl.mem_flags.COPY_HOST_PTR, hostbuf=data) for data in (column, x, x)]
    kernel(queue, (4096,), (64,), *buffers, np.float32(0.5), cl.LocalMemory(256))
    queue.finish()
