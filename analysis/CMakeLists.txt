folder_library(analysis USES replay)
