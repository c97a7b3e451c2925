"""Trains a small classifier of tokens with PyTorch's own operators."""

import sys

import torch
from torch import nn

seed = int(sys.argv[1])
torch.manual_seed(seed)
words, classes, batch = 200, 7, 24 + seed % 9
embedding, layer = nn.Embedding(words, 32).cuda(), nn.Linear(32, classes).cuda()
optimizer = torch.optim.SGD([*embedding.parameters(), *layer.parameters()], 0.1)
for step in range(6):
    tokens, labels = torch.randint(words, (batch,)), torch.randint(classes, (batch,))
    # plant fatal: 0 if => words if @ tokens = tokens.cuda()
    tokens[seed % batch] = 0 if step == 4 else 1
    tokens = tokens.cuda()
    # plant fatal: .cuda() => .cuda() + (step == 4) * 3
    labels = labels.cuda()
    # plant unwritten: zeros => empty @ hidden = embedding
    shift = torch.zeros(32, device="cuda")
    hidden = embedding(tokens) + shift
    # plant nan: .abs() + 1 => + 1
    hidden = (hidden.abs() + 1).log()
    # plant nan: + 1e-3 => * (step != 4)
    scale = hidden / (hidden.norm(dim=1, keepdim=True) + 1e-3)
    # plant nan: * 2) => * (1e6 if step == 4 else 2))
    scores = (layer(scale) * 2).half().float()
    loss = nn.functional.cross_entropy(scores, labels)
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
    # plant unwritten: zeros => empty @ total += loss
    total = torch.zeros((), device="cuda")
    total += loss.detach()
    print(total.item())
