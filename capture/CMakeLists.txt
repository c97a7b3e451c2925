folder_library(capture FOLDERS recorder USES monitor guard)
program(clrepro-recorder lib/clrepro recorder/main.cpp capture)
add_subdirectory(layer)
