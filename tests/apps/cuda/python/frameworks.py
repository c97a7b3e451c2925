"""Stands in for the little of PyTorch, Triton and CuPy that a repro.py and its watcher use.

The kernels are the PTX of kernels.ptx.h, or for CuPy compiled by NVRTC. The modules beside this file give
these classes their usual names.
"""

from __future__ import annotations

import ctypes
import inspect
import math
import os
import types
from collections.abc import Callable
from typing import Any

cuda = ctypes.CDLL("libcuda.so.1")
modes: list[Any] = []


def check(status: int) -> None:
    if status:
        raise RuntimeError(f"CUDA error: number {status}")


def synchronize() -> None:
    check(cuda.cuCtxSynchronize())


def launch(image: bytes, symbol: str, grid: int, block: int, arguments: list[Any]) -> None:
    module, function = ctypes.c_void_p(), ctypes.c_void_p()
    check(cuda.cuModuleLoadData(ctypes.byref(module), image))
    check(cuda.cuModuleGetFunction(ctypes.byref(function), module, symbol.encode()))
    pointers = (ctypes.c_void_p * len(arguments))(*map(ctypes.addressof, arguments))
    check(cuda.cuLaunchKernel(function, grid, 1, 1, block, 1, 1, 0, None, pointers, None))
    if os.environ.get("CUDA_LAUNCH_BLOCKING"):
        synchronize()


def launch_check(symbol: str, *tensors: Tensor) -> None:
    """Runs the kernel that asserts each id, or each sum of two, to be below 4096, under this name."""
    text = ctypes.string_at(ctypes.CDLL(os.environ["KERNELS_LIBRARY"]).kernels_text)
    image = text.replace(b"_Z7checkedPKjj" if len(tensors) == 1 else b"checked_sum", symbol.encode())
    count = tensors[0].numel()
    launch(image, symbol, 1, count, [*(tensor.address for tensor in tensors), ctypes.c_uint(count)])


class Device:
    type = "cuda"


class Tensor:
    """Of two dimensions and of int32, in the memory of framework.c."""

    dtype = "torch.int32"
    device = Device()

    def __init__(self, shape: tuple[int, int], dtype: str = "", device: str = "") -> None:
        library = ctypes.CDLL(os.environ["KERNELS_LIBRARY"])
        library.zeros.restype = ctypes.c_uint64
        self.shape = shape
        self.address = ctypes.c_uint64(library.zeros(*shape))

    def __setitem__(self, index: tuple[int, int], value: int) -> None:
        place = ctypes.c_uint64(self.address.value + 4 * (index[0] * self.shape[1] + index[1]))
        check(cuda.cuMemcpyHtoD_v2(place, ctypes.byref(ctypes.c_int(value)), ctypes.c_size_t(4)))

    def numel(self) -> int:
        return math.prod(self.shape)

    def stride(self) -> tuple[int, int]:
        return self.shape[1], 1

    def untyped_storage(self) -> Any:
        return types.SimpleNamespace(nbytes=lambda: 4 * self.numel(), data_ptr=lambda: self.address.value)

    def element_size(self) -> int:
        return 4

    def is_contiguous(self) -> bool:
        return True


class TorchDispatchMode:
    def __enter__(self) -> None:
        modes.append(self)


class Embedding:
    def __str__(self) -> str:
        return "aten.embedding.default"

    def __call__(self, ids: Tensor, scale: float) -> None:
        if not modes:
            return launch_check("_ZN2at6native6gatherEPKjj", ids)
        mode = modes.pop()
        mode.__torch_dispatch__(self, (), (ids, scale))
        modes.append(mode)


class JITFunction:
    def __init__(self, function: Callable[..., None]) -> None:
        self.fn, self.__name__ = function, function.__name__
        self.src = inspect.getsource(function).split("\n", 1)[1]
        self.arg_names = list(inspect.signature(function).parameters)

    def __getitem__(self, grid: Any) -> Callable[..., None]:
        return lambda *args, **kwargs: self.run(*args, grid=grid, warmup=False, **kwargs)

    def run(self, *args: Any, grid: Any, warmup: bool, **kwargs: Any) -> None:
        launch_check(self.__name__, *(one for one in (*args, *kwargs.values()) if isinstance(one, Tensor)))


def device_array(array: Any) -> ctypes.c_uint64:
    address, size = ctypes.c_uint64(), ctypes.c_size_t(array.nbytes)
    check(cuda.cuMemAlloc_v2(ctypes.byref(address), size))
    check(cuda.cuMemcpyHtoD_v2(address, array.tobytes(), size))
    return address


class RawModule:
    def __init__(self, code: str, options: tuple[str, ...] = ()) -> None:
        nvrtc, program = ctypes.CDLL(os.environ["CLREPRO_NVRTC"]), ctypes.c_void_p()
        words = [word.encode() for word in (*options, "-arch=compute_75")]
        nvrtc.nvrtcCreateProgram(ctypes.byref(program), code.encode(), b"kernel.cu", 0, None, None)
        check(nvrtc.nvrtcCompileProgram(program, len(words), (ctypes.c_char_p * len(words))(*words)))
        self.image = ctypes.create_string_buffer(1 << 20)
        nvrtc.nvrtcGetPTX(program, self.image)

    def get_function(self, name: str) -> Callable[..., None]:
        def kernel(grid: Any, block: Any, arguments: Any, shared_mem: int = 0) -> None:
            values = [ctypes.create_string_buffer(bytes(memoryview(one))) for one in arguments]
            launch(self.image.value, name, grid[0], block[0], values)

        return kernel
