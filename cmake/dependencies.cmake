# Libraries are linked statically, so that an installed clrepro needs only glibc and the OpenCL loader, and
# so that no driver meets our copy of the C++ runtime.
find_package(Threads REQUIRED)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(CLI11 REQUIRED)
find_program(CAPNP capnp REQUIRED)
find_path(OPENCL_INCLUDE CL/cl_icd.h REQUIRED)

function(static_dependency name)
  add_library(${name} INTERFACE)
  foreach(library ${ARGN})
    find_library(LIBRARY_${library} lib${library}.a REQUIRED)
    target_link_libraries(${name} INTERFACE ${LIBRARY_${library}})
  endforeach()
endfunction()

static_dependency(dep_capnp capnp kj)
static_dependency(dep_zstd zstd)
static_dependency(dep_zip minizip z)
static_dependency(dep_png png z)
static_dependency(dep_libdw dw elf lzma bz2 z)

# Debian has no static fmt, and its header-only mode is slow to compile, so its few compiled parts are
# instantiated once.
add_library(dep_fmt STATIC ${CMAKE_CURRENT_LIST_DIR}/fmt.cpp)
