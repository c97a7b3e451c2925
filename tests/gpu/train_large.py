"""Trains a GPT-2 of 355M random weights. The batch of BAD_STEP is padded with an id past the vocabulary.

python3 train_large.py STEPS [BAD_STEP]

VARIANT may be `compile`, `graphs` or `history`, which writes PyTorch's own list of blocks to blocks.json.
With TURNS, a folder, several such jobs start together and then train one at a time.
"""

import fcntl
import json
import os
import pathlib
import statistics
import sys
import time

import torch
from torch.utils.data import DataLoader, Dataset
from transformers import GPT2Config, GPT2LMHeadModel

STEPS, BAD_STEP = int(sys.argv[1]), int(sys.argv[2]) if len(sys.argv) > 2 else -1
BATCH, VOCABULARY = 4, 50257
VARIANT = os.environ.get("VARIANT", "")


class Documents(Dataset):
    def __len__(self):
        return BATCH * STEPS

    def __getitem__(self, i):
        length = 509 if i == BAD_STEP * BATCH + 2 else 512
        return torch.randint(VOCABULARY, (length,), generator=torch.Generator().manual_seed(i))


def pad(documents):
    return torch.nn.utils.rnn.pad_sequence(documents, batch_first=True, padding_value=VOCABULARY)


def wait_for_turn(folder):
    """Each job removes one of the folder's files when it is ready."""
    (folder / os.environ["TURN"]).unlink()
    while any(folder.iterdir()):
        time.sleep(0.2)
    time.sleep(3)  # the recorders are still writing the weights
    fcntl.flock(turn := os.open(folder, os.O_RDONLY), fcntl.LOCK_EX)
    return turn


torch.manual_seed(0)
if "history" in VARIANT:
    torch.cuda.memory._record_memory_history(context=None)
layers = int(os.environ.get("LAYERS", 24))
model = GPT2LMHeadModel(GPT2Config(n_embd=1024, n_layer=layers, n_head=16, use_cache=False)).cuda()
optimizer = torch.optim.AdamW(model.parameters(), lr=1e-4)
if "compile" in VARIANT or "graphs" in VARIANT:
    model = torch.compile(model, mode="reduce-overhead" if "graphs" in VARIANT else None)
turn = wait_for_turn(pathlib.Path(os.environ["TURNS"])) if "TURNS" in os.environ else None
seconds = []
for batch in DataLoader(Documents(), batch_size=BATCH, num_workers=2, pin_memory=True, collate_fn=pad):
    began = time.monotonic()
    ids = batch.to("cuda", non_blocking=True)
    try:
        with torch.autocast("cuda", torch.bfloat16):
            loss = model(input_ids=ids, labels=ids.masked_fill(ids == VOCABULARY, -100)).loss
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()
        loss.item()
    finally:
        seconds.append(time.monotonic() - began)
        if len(seconds) in (STEPS, BAD_STEP + 1) and len(seconds) > 3:
            median, slowest = statistics.median(seconds), max(seconds[3 : BAD_STEP if BAD_STEP > 0 else None])
            print(
                f"median step {median * 1e3:.1f} ms, slowest after the third {slowest * 1e3:.0f} ms",
                flush=True,
            )
if "history" in VARIANT:
    events = torch.cuda.memory._snapshot()["device_traces"][0]
    blocks = [(event["addr"], event["size"]) for event in events if event["action"] == "alloc"]
    pathlib.Path("blocks.json").write_text(json.dumps(blocks))
