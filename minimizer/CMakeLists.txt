folder_library(minimizer FOLDERS opencl passes workers USES analysis)
