folder_library(minimizer FOLDERS cuda opencl passes workers USES analysis)
capnp_schema(minimizer workers/worker.capnp)
