folder_library(base FOLDERS posix USES dep_fmt Threads::Threads)
