"""Runs pyopencl's scan and sort, and a kernel on shared virtual memory, and prints their sums."""

import numpy as np
import pyopencl as cl
from pyopencl.algorithm import RadixSort
from pyopencl.array import to_device
from pyopencl.scan import InclusiveScanKernel


def main() -> None:
    context = cl.create_some_context(interactive=False)
    queue = cl.CommandQueue(context)
    values = np.random.default_rng(1).integers(0, 1000, 100_000, dtype=np.int32)

    scan = InclusiveScanKernel(context, np.int32, "a + b", "0")
    print(scan(to_device(queue, values)).get()[-1])

    sort = RadixSort(context, "int *keys", key_expr="keys[i]", sort_arg_names=["keys"])
    (ordered,), _ = sort(to_device(queue, values), key_bits=10)
    print(ordered.get()[::1000].sum())

    shared = cl.fsvm_empty(context, 1000, np.int32)
    shared[:] = values[:1000]
    source = "kernel void twice(global int *x) { x[get_global_id(0)] *= 2; }"
    cl.Program(context, source).build().twice(queue, shared.shape, None, cl.SVM(shared))
    queue.finish()
    print(shared.sum())


if __name__ == "__main__":
    main()
