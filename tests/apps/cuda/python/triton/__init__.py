import triton.runtime.jit

jit = triton.runtime.jit.JITFunction
