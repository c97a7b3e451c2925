folder_library(analysis FOLDERS linux opencl USES replay dep_png)
