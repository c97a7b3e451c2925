# Builds with the compiler and the C library that scripts/package fetches, so that the programs start on any Linux
# from RHEL 8 and Debian 10 on. The other libraries are the system's static ones, which name no version of glibc.
cmake_path(SET tools NORMALIZE ${CMAKE_CURRENT_LIST_DIR}/../build/portable-tools/bin)
set(CMAKE_C_COMPILER ${tools}/x86_64-conda-linux-gnu-gcc)
set(CMAKE_CXX_COMPILER ${tools}/x86_64-conda-linux-gnu-g++)
set(CMAKE_LIBRARY_PATH /usr/lib/x86_64-linux-gnu)
set(CMAKE_PREFIX_PATH /usr/lib/x86_64-linux-gnu/cmake)
set(CMAKE_EXE_LINKER_FLAGS_INIT "-pthread -Wl,--as-needed")
set(CMAKE_CXX_STANDARD_LIBRARIES "-ldl -lrt -lpthread")
# The programs must not hold the paths of the machine that built them.
cmake_path(GET CMAKE_CURRENT_LIST_DIR PARENT_PATH root)
set(CMAKE_CXX_FLAGS_INIT -ffile-prefix-map=${root}/=)
