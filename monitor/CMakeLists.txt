folder_library(monitor USES format dep_libdw Threads::Threads)
