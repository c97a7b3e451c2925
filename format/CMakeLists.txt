folder_library(format USES dep_fmt)
