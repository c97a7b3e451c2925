"""Generation runs past GPT-2's learned position table: a position id made on the GPU trips a device
assert."""

import torch
from transformers import GPT2Config, GPT2LMHeadModel

torch.manual_seed(0)
config = GPT2Config(
    vocab_size=1000, n_positions=64, n_embd=128, n_layer=2, n_head=4, bos_token_id=1, eos_token_id=2
)
model = GPT2LMHeadModel(config).to("cuda").eval()


def answer(prompt_length, new):
    ids = torch.randint(3, 1000, (2, prompt_length), device="cuda")
    return model.generate(
        ids,
        attention_mask=torch.ones_like(ids),
        do_sample=False,
        pad_token_id=0,
        min_new_tokens=new,
        max_new_tokens=new,
    )


for length in (8, 20, 56):
    print(length, answer(length, 16)[0, -4:].tolist(), flush=True)
