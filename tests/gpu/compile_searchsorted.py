"""Inductor bug in torch 2.11: searchsorted on a sliced tensor forgets the slice's offset, so a correct
program gets a bad index."""

import sys

import torch


def scale_packed(values, starts, gains):
    position = torch.arange(values.shape[0], device=values.device)
    document = torch.searchsorted(starts[1:], position, right=True)
    return values * gains[document][:, None]


torch.manual_seed(0)
starts = torch.tensor([0, 40, 100, 170, 256], device="cuda")
gains = torch.tensor([1.0, 2.0, 3.0, 4.0], device="cuda")
layer = torch.nn.Linear(64, 64).to("cuda").requires_grad_(False)
for step in range(3):
    values = layer(torch.randn(256, 64, device="cuda"))
    want = scale_packed(values, starts, gains)
    print("eager", step, float(want.abs().mean()), flush=True)
got = torch.compile(scale_packed, dynamic=True)(values, starts, gains)
same = torch.allclose(got, want)
print("compiled", "ok" if same else "WRONG")
sys.exit(0 if same else 1)
