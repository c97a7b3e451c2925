"""Writes repro.py for the PyTorch operator or the Triton kernel that fails in this process.

clrepro runs the application a second time with this file as its sitecustomize module. The GPU's memory
cannot be read once a kernel has died, so the script's tensors are zero but for the values in the request.
"""

from __future__ import annotations

import ast
import importlib.machinery
import importlib.util
import json
import os
import sys
import types
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

FOLDER = os.path.dirname(os.path.abspath(__file__))
REQUEST: dict[str, Any] = json.loads(os.environ.get("CLREPRO_SCRIPT_REQUEST", "{}"))
# PyTorch's blocks begin at multiples of this, so a tensor tends to have the same remainder in each run.
SEGMENT = 2 << 20


class Script:
    """The statements that make a call's arguments."""

    def __init__(self) -> None:
        self.imports = ["import torch"]
        self.definitions: list[str] = []
        self.statements: list[str] = []
        self.names: dict[int, str] = {}
        self.tensors: dict[str, Any] = {}

    def expression(self, value: Any, name: str) -> str:
        torch = sys.modules["torch"]
        if isinstance(value, torch.Tensor):
            return self.names.get(id(value)) or self.tensor(value, name)
        if isinstance(value, (list, tuple)):
            items = (self.expression(item, f"{name}_{i}") for i, item in enumerate(value))
            return f"[{', '.join(items)}]"
        if isinstance(value, torch.device):
            return repr(value.type)
        if isinstance(value, float):
            return repr(value) if abs(value) < float("inf") else f"float('{value}')"
        if type(value).__name__ == "constexpr":
            return self.expression(value.value, name)
        return repr(value).replace("triton.language.", "tl.")

    def tensor(self, tensor: Any, name: str) -> str:
        self.names[id(tensor)] = name
        self.tensors[name] = tensor
        shape, strides = tuple(tensor.shape), tuple(tensor.stride())
        elements = tensor.untyped_storage().nbytes() // tensor.element_size()
        kind = f"dtype={tensor.dtype}, device={tensor.device.type!r}"
        if tensor.is_contiguous() and tensor.numel() == elements:
            self.statements.append(f"{name} = torch.zeros({shape}, {kind})")
        else:
            view = f"as_strided({shape}, {strides}, {tensor.storage_offset()})"
            self.statements.append(f"{name} = torch.zeros({elements}, {kind}).{view}")
        return name

    def tensors_like(self, recorded: dict[str, Any]) -> list[str]:
        """The names of those with the recorded type and size; of several, the one at the recorded place."""
        storages = {
            name: tensor.untyped_storage()
            for name, tensor in self.tensors.items()
            if str(tensor.dtype) == f"torch.{recorded['dtype']}"
        }
        alike = [name for name, storage in storages.items() if storage.nbytes() == recorded["bytes"]]
        placed = [name for name in alike if (storages[name].data_ptr() - recorded["address"]) % SEGMENT == 0]
        return placed or alike

    def assignments(self) -> Iterator[str]:
        for recorded in REQUEST.get("values", []):
            value = (float if "float" in recorded["dtype"] else int)(recorded["value"])
            for name in self.tensors_like(recorded):
                tensor = self.tensors[name]
                index = index_of(recorded["element"], tensor.shape, tensor.stride())
                if index is not None:
                    yield f"{name}[{index}] = {self.expression(value, name)}"

    def define(self, function: Any) -> None:
        """Adds a Triton function, behind the modules, functions and constants that it names."""
        self.names[id(function)] = function.__name__
        scope = function.fn.__globals__
        used = {node.id for node in ast.walk(ast.parse(function.src)) if isinstance(node, ast.Name)}
        for name in sorted(used & scope.keys()):
            value = scope[name]
            if isinstance(value, types.ModuleType):
                self.imports.append(f"import {value.__name__} as {name}")
            elif hasattr(value, "src") and hasattr(value, "fn"):
                if id(value) not in self.names:
                    self.define(value)
            elif type(value).__name__ == "constexpr":
                self.definitions.append(f"{name} = tl.constexpr({self.expression(value, name)})")
        self.definitions.append("@triton.jit\n" + function.src.rstrip())

    def write(self, call: str) -> None:
        imports = "\n".join(dict.fromkeys(self.imports))
        body = "\n".join(
            [*self.statements, *dict.fromkeys(self.assignments()), call, "torch.cuda.synchronize()\n"]
        )
        with open(os.path.join(FOLDER, "repro.py"), "w", encoding="utf-8") as file:
            file.write("\n\n\n".join([imports, *self.definitions, body]))


def index_of(element: int, shape: Sequence[int], strides: Sequence[int]) -> str | None:
    """The index of the element that lies so many elements behind a tensor's first, unless a view skips it."""
    index = [0] * len(shape)
    for dimension in sorted(range(len(shape)), key=lambda i: -strides[i]):
        if shape[dimension] > 1 and strides[dimension] > 0:
            index[dimension], element = divmod(element, strides[dimension])
        if index[dimension] >= shape[dimension]:
            return None
    return None if element else ", ".join(map(str, index)) or "()"


def watched(call: Callable[[], Any], write_script: Callable[[], None]) -> Any:
    try:
        return call()
    except Exception as error:
        if "CUDA" in str(error) and "out of memory" not in str(error):
            write_script()
            os._exit(1)
        raise


def call_text(script: Script, callee: str, arguments: Iterable[Any], keywords: dict[str, Any]) -> str:
    texts = [script.expression(value, f"arg{i}") for i, value in enumerate(arguments)]
    texts += [f"{name}={script.expression(value, name)}" for name, value in keywords.items()]
    return f"{callee}({', '.join(texts)})"


def write_launch(kernel: Any, grid: Any, arguments: Sequence[Any], keywords: dict[str, Any]) -> None:
    script = Script()
    script.imports += ["import triton", "import triton.language as tl"]
    script.define(kernel)
    names = [name for name in kernel.arg_names if name not in keywords]
    bound = {**dict(zip(names, arguments)), **keywords}  # noqa: B905 (Python 3.9 has no `strict`)
    grid = tuple(int(size) for size in (grid(bound) if callable(grid) else grid))
    script.write(call_text(script, f"{kernel.__name__}[{grid}]", [], bound))


def watch_operators(_torch: types.ModuleType) -> None:
    def dispatch(_mode: Any, operator: Any, _types: Any, args: Any = (), kwargs: Any = None) -> Any:
        def write_script() -> None:
            script = Script()
            script.write(call_text(script, f"torch.ops.{operator}", args, kwargs or {}))

        return watched(lambda: operator(*args, **(kwargs or {})), write_script)

    base = importlib.import_module("torch.utils._python_dispatch").TorchDispatchMode
    type("Watcher", (base,), {"__torch_dispatch__": dispatch})().__enter__()


def watch_triton(jit: types.ModuleType) -> None:
    run = jit.JITFunction.run

    def watched_run(kernel: Any, *args: Any, grid: Any, warmup: bool, **kwargs: Any) -> Any:
        return watched(
            lambda: run(kernel, *args, grid=grid, warmup=warmup, **kwargs),
            lambda: write_launch(kernel, grid, args, kwargs),
        )

    jit.JITFunction.run = watched_run


def watch_inductor(heuristics: types.ModuleType) -> None:
    """torch.compile launches its kernels past JITFunction."""
    run = heuristics.CachingAutotuner.run

    def watched_run(tuner: Any, *args: Any, **kwargs: Any) -> Any:
        def write_script() -> None:
            config = tuner.launchers[0].config
            arguments, grid = tuner._interpret_args_grid(args, config)
            # Without `debug`, Triton leaves the kernel's asserts out.
            options = {"num_warps": config.num_warps, "num_stages": config.num_stages, "debug": True}
            write_launch(tuner.fn, grid, arguments, {**config.kwargs, **options})

        return watched(lambda: run(tuner, *args, **kwargs), write_script)

    heuristics.CachingAutotuner.run = watched_run


class AfterImport:
    """A finder of modules that calls a function once one of these has been imported."""

    def __init__(self, functions: dict[str, Callable[[types.ModuleType], None]]) -> None:
        self.functions = functions

    def find_spec(self, name: str, _path: Any = None, _target: Any = None) -> Any:
        if name not in self.functions:
            return None
        function = self.functions.pop(name)
        spec: Any = importlib.util.find_spec(name)
        if spec:
            execute = spec.loader.exec_module

            def execute_and_watch(module: types.ModuleType) -> None:
                execute(module)
                function(module)

            spec.loader.exec_module = execute_and_watch
        return spec


def run_hidden_sitecustomize() -> None:
    """This file has taken the place of the installation's own."""
    folders = [folder for folder in sys.path if os.path.abspath(folder) != FOLDER]
    spec = importlib.machinery.PathFinder.find_spec("sitecustomize", folders)
    if spec and spec.loader:
        spec.loader.exec_module(importlib.util.module_from_spec(spec))


run_hidden_sitecustomize()
# Under a dispatch mode torch.compile would not compile, so only one of the two sorts of call is watched.
sys.meta_path.insert(
    0,
    AfterImport(
        {"triton.runtime.jit": watch_triton, "torch._inductor.runtime.triton_heuristics": watch_inductor}
        if REQUEST.get("triton_kernel")
        else {"torch": watch_operators}
    ),
)
