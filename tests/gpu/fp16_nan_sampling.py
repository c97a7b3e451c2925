"""fp16 overflow in a transformer's MLP output on one rare token: inf, then NaN in the next norm, then
multinomial asserts."""

import torch
from transformers import LlamaConfig, LlamaForCausalLM

torch.manual_seed(0)
RARE = 999
config = LlamaConfig(
    vocab_size=1000,
    hidden_size=256,
    intermediate_size=512,
    num_hidden_layers=2,
    num_attention_heads=4,
    num_key_value_heads=4,
    max_position_embeddings=128,
)
model = LlamaForCausalLM(config).eval()
with torch.no_grad():  # stands in for the outlier channel of a checkpoint trained in bf16
    model.model.embed_tokens.weight[RARE, 0] = 50
    mlp = model.model.layers[0].mlp
    mlp.gate_proj.weight[0, 0] = mlp.up_proj.weight[0, 0] = 4
    mlp.down_proj.weight[5, 0] = 32
model = model.half().to("cuda")

for request in range(4):
    ids = torch.randint(3, 900, (2, 12))
    if request == 3:
        ids[1, -1] = RARE
    ids = ids.to("cuda")
    out = model.generate(
        ids,
        attention_mask=torch.ones_like(ids),
        do_sample=True,
        max_new_tokens=6,
        pad_token_id=0,
        suppress_tokens=[RARE],
    )
    print(request, out[:, 12:].tolist(), flush=True)
