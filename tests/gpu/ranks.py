"""Two ranks train with DDP on one GPU, and then exchange ids. With `bad`, one of rank 0's is past the table.

torchrun --nproc-per-node 2 --master-addr 127.0.0.1 ranks.py [bad]
"""

import os
import sys

import torch
import torch.distributed as dist

rank = int(os.environ["RANK"])
# NCCL takes two ranks on one GPU only if they seem to be on different hosts, and then uses sockets.
os.environ.update(NCCL_HOSTID=f"host{rank}", NCCL_SOCKET_IFNAME="lo", NCCL_NVLS_ENABLE="0")
os.environ.update({f"NCCL_{name}_DISABLE": "1" for name in ("IB", "P2P", "SHM")})
dist.init_process_group("nccl", device_id=torch.device("cuda:0"))
torch.manual_seed(rank)
table = torch.nn.Embedding(1000, 64).cuda()
model = torch.nn.parallel.DistributedDataParallel(table)
for _ in range(10):
    model(torch.randint(1000, (512,)).cuda()).square().mean().backward()
wanted = torch.randint(1000, (32,))
if rank == 0 and "bad" in sys.argv:
    wanted[7] = 1003
everyones = torch.empty(64, dtype=torch.long, device="cuda")
dist.all_gather_into_tensor(everyones, wanted.cuda())
dist.destroy_process_group()
print(table(everyones.chunk(2)[1 - rank]).sum().item())
