folder_library(analysis FOLDERS cuda opencl USES replay capture dep_png)
