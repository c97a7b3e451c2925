folder_library(monitor FOLDERS linux USES format dep_libdw)
