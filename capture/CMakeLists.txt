folder_library(capture FOLDERS linux recorder USES model monitor guard)
program(clrepro-recorder lib/clrepro recorder/main.cpp capture)
add_subdirectory(opencl)
