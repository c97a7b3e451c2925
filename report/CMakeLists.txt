folder_library(report FOLDERS c USES format monitor)
