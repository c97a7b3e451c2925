"""Healthy programs that print the same in each run: python3 frameworks.py cupy|triton|jax|transformers"""

import os
import sys


def run_cupy() -> None:
    import cupy as cp

    values = cp.random.default_rng(0).random((512, 512), cp.float32)
    print(float(cp.sort(values @ values.T).sum()), float(cp.fft.fft2(values).real.max()))


def run_triton() -> None:
    import torch

    fused = torch.compile(lambda x, y: torch.softmax(x @ y, 1).sum(0), mode="reduce-overhead")
    torch.manual_seed(0)
    for _ in range(4):
        print(fused(torch.randn(256, 256).cuda(), torch.randn(256, 256).pin_memory().cuda())[0].item())


def run_jax() -> None:
    os.environ.update(XLA_PYTHON_CLIENT_MEM_FRACTION="0.05", XLA_FLAGS="--xla_gpu_autotune_level=0")
    import jax
    import numpy as np

    step = jax.jit(lambda w, x: w - 0.1 * jax.grad(lambda w: (jax.numpy.tanh(x @ w) ** 2).mean())(w))
    weights = jax.random.normal(jax.random.key(0), (256, 256))
    for seed in range(5):
        weights = step(weights, np.random.default_rng(seed).random((1024, 256), np.float32))
        print(float(weights.sum()))


def run_transformers() -> None:
    import torch
    from transformers import GPT2Config, GPT2LMHeadModel

    torch.manual_seed(0)
    model = GPT2LMHeadModel(GPT2Config(n_layer=2, n_embd=256, n_head=4)).cuda().eval()
    print(model.generate(torch.randint(1000, (2, 16)).cuda(), max_new_tokens=8, pad_token_id=0).tolist())


globals()["run_" + sys.argv[1]]()
