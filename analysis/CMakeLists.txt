folder_library(analysis FOLDERS cuda linux opencl USES replay dep_png)
