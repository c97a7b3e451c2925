# The libraries of a build for Linux, from the system's packages.
set(OUTPUT_ROOT ${PROJECT_BINARY_DIR})
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(CLI11 REQUIRED)
find_path(OPENCL_INCLUDE CL/cl_icd.h REQUIRED)

# Only headers: the driver is loaded at run time.
find_path(CUDA_INCLUDE cudaTypedefs.h
          HINTS ENV CUDA_HOME ENV CUDA_PATH ${PROJECT_SOURCE_DIR}/build/cuda /usr/local/cuda /opt/cuda
          PATH_SUFFIXES include targets/x86_64-linux/include targets/sbsa-linux/include)
if(CUDA_INCLUDE)
  file(STRINGS ${CUDA_INCLUDE}/cuda.h cuda_version REGEX "^#define CUDA_VERSION ")
  string(REGEX MATCH "[0-9]+" cuda_version "${cuda_version}")
endif()
if(NOT CUDA_INCLUDE OR cuda_version LESS 12040)
  set(CUDA_INCLUDE CUDA_INCLUDE-NOTFOUND CACHE PATH "The folder of cuda.h" FORCE)
  message(WARNING "There are no CUDA headers of version 12.4 or later, so this build cannot record or replay CUDA. "
                 "Set CUDA_HOME to a toolkit, or run scripts/cuda-headers.")
endif()

# Libraries are linked statically: the packages then need only glibc, and Intel's runtime can have its newer libstdc++.
# Some systems have only the shared library, which will do for a build that stays on its machine.
function(static_dependency name)
  add_library(${name} INTERFACE)
  foreach(library ${ARGN})
    find_library(LIBRARY_${library} NAMES lib${library}.a ${library} REQUIRED)
    target_link_libraries(${name} INTERFACE ${LIBRARY_${library}})
  endforeach()
endfunction()

static_dependency(dep_capnp capnp kj)
static_dependency(dep_zstd zstd)
static_dependency(dep_digest md)
static_dependency(dep_zip minizip z)
static_dependency(dep_png png z)
static_dependency(dep_libdw dw elf lzma bz2 z)

