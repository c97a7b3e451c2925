folder_library(analysis FOLDERS cuda opencl USES replay dep_png)
