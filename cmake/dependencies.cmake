# Libraries are linked statically, so that an installed clrepro needs only glibc and the OpenCL loader, and
# so that no driver meets our copy of the C++ runtime.
find_package(Threads REQUIRED)
find_program(CAPNP capnp REQUIRED)
if(WIN32)
  include(${CMAKE_CURRENT_LIST_DIR}/windows.cmake)
else()
  include(${CMAKE_CURRENT_LIST_DIR}/linux.cmake)
endif()

# Debian has no static fmt, and its header-only mode is slow to compile, so its few compiled parts are
# instantiated once.
add_library(dep_fmt STATIC ${CMAKE_CURRENT_LIST_DIR}/fmt.cpp)
