import frameworks

TorchDispatchMode = frameworks.TorchDispatchMode
