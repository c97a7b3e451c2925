from types import SimpleNamespace

import frameworks

RawModule = frameworks.RawModule
asarray = frameworks.device_array
cuda = SimpleNamespace(Device=lambda: SimpleNamespace(synchronize=frameworks.synchronize))
