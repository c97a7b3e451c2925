folder_library(minimizer FOLDERS passes source workers USES analysis)
