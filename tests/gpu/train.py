"""A healthy PyTorch run through cuDNN, cuBLASLt, fused attention and cuFFT. Each run prints the same.

python3 train.py [STEPS [bad]]    with "bad", one more step follows, and has a label that is out of range
"""

import sys

import torch
from torch import nn

torch.manual_seed(0)
model = nn.Sequential(
    nn.Conv2d(3, 32, 3),
    nn.BatchNorm2d(32),
    nn.ReLU(),
    nn.Flatten(),
    nn.Linear(32 * 30 * 30, 256),
    nn.Linear(256, 10),
).cuda()
optimizer = torch.optim.Adam(model.parameters())
images, labels = torch.randn(16, 3, 32, 32).cuda(), torch.randint(10, (16,)).cuda()
steps = int(sys.argv[1]) if len(sys.argv) > 1 else 3
for step in range(steps + ("bad" in sys.argv)):
    if step == steps:
        labels = torch.tensor([1] * 11 + [10] + [2] * 4).cuda()
    with torch.autocast("cuda", torch.bfloat16):
        loss = nn.functional.cross_entropy(model(images), labels)
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
    print(loss.item())
matrix = torch.randn(1024, 1024, device="cuda", dtype=torch.bfloat16)
print((matrix @ matrix).float().sum().item())
heads = torch.randn(2, 8, 256, 64, device="cuda", dtype=torch.half)
print(nn.functional.scaled_dot_product_attention(heads, heads, heads).float().sum().item())
print(torch.fft.fft(matrix.float()).abs().sum().item())
