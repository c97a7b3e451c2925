folder_library(source USES base)
