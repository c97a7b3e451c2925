"""Out of memory: attention is written out in full, so one big image asks for a 512 GiB score matrix (the
request fails; little is used)."""

import torch

torch.manual_seed(0)
patches = torch.nn.Conv2d(3, 128, 4, stride=4).to("cuda").requires_grad_(False)
for side in (64, 128, 256, 2048):
    image = torch.randn(1, 3, side, side, device="cuda")
    tokens = patches(image).flatten(2).transpose(1, 2).reshape(-1, 2, 64).transpose(0, 1).contiguous()
    scores = tokens @ tokens.transpose(1, 2)
    out = (scores / 8).softmax(-1) @ tokens
    print(side, float(out.std()), flush=True)
