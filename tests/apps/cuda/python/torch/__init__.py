from types import SimpleNamespace

import frameworks

Tensor = zeros = frameworks.Tensor
device = frameworks.Device
int32 = Tensor.dtype
cuda = SimpleNamespace(synchronize=frameworks.synchronize)
ops = SimpleNamespace(aten=SimpleNamespace(embedding=SimpleNamespace(default=frameworks.Embedding())))
