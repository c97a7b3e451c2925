folder_library(analysis FOLDERS opencl USES replay)
