"""Makes a call that is refused, at a known line. The tests find a line by the words in its comment."""

import ctypes
import sys

opencl = ctypes.CDLL("libOpenCL.so.1")
opencl.clCreateContextFromType.restype = ctypes.c_void_p


def allocate(context: ctypes.c_void_p, size: int) -> int:
    return opencl.clCreateBuffer(context, 0, ctypes.c_size_t(size), None, None)  # allocates


any_device = opencl.clCreateContextFromType(None, ctypes.c_uint64(0xFFFFFFFF), None, None, None)
allocate(ctypes.c_void_p(any_device), 0)  # asks for nothing
sys.exit(1)
