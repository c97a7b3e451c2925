folder_library(analysis FOLDERS diff explain explain/cuda explain/opencl inspect sources sources/cuda USES replay dep_png)
