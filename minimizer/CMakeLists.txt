folder_library(minimizer FOLDERS opencl passes workers USES analysis)
capnp_schema(minimizer workers/worker.capnp)
