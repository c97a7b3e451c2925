"""A bad column index reaches cuSPARSE after healthy products. Its error can differ from run to run."""

import torch

SIZE = 4096


def product(columns: torch.Tensor) -> float:
    rows = torch.arange(SIZE + 1, device="cuda")
    values = torch.ones(SIZE, device="cuda")
    matrix = torch.sparse_csr_tensor(rows, columns.cuda(), values, (SIZE, SIZE), check_invariants=False)
    return (matrix @ torch.ones(SIZE, 8, device="cuda")).sum().item()


indices = torch.arange(SIZE)
for _ in range(5):
    print(product(indices))
indices[1234] = 1 << 30
print(product(indices))
