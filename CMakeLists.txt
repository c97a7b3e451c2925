cmake_minimum_required(VERSION 3.25)
project(clrepro VERSION 0.3.0 DESCRIPTION "Record, replay and minimize OpenCL and CUDA failures" LANGUAGES C CXX)

option(CLREPRO_TESTS "Build the tests" ON)
option(CLREPRO_WERROR "Treat warnings as errors" OFF)
option(CLREPRO_FUZZ "Build the fuzz targets; scripts/fuzz sets the flags that they need" OFF)
option(CLREPRO_LINT "Configure for scripts/lint, which only reads the code" OFF)
set(CMAKE_UNITY_BUILD_BATCH_SIZE 16 CACHE STRING "Sources in one file of a unity build")

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
set(CMAKE_CXX_FLAGS_RELEASE "-O1")
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
add_compile_options(-Wall -Wextra -Wno-missing-field-initializers $<$<BOOL:${CLREPRO_WERROR}>:-Werror>)
# GCC 12 sees uninitialized members in every std::variant that is moved.
add_compile_options($<$<CXX_COMPILER_ID:GNU>:-Wno-maybe-uninitialized>)
# In a unity build every source counts as a header.
add_compile_options($<$<COMPILE_LANG_AND_ID:CXX,GNU>:-Wno-subobject-linkage>)

include(cmake/dependencies.cmake)
include(cmake/layout.cmake)

# In the order of the layout: a folder uses only those before it.
set(folders base format source model monitor guard capture tools replay analysis minimizer report workflow cli)
if(NARROW)
  set(folders base format source model guard capture replay)
elseif(NOT WIN32)
  list(APPEND folders packaging)
endif()
foreach(folder ${folders})
  add_subdirectory(${folder})
endforeach()

if(NOT NARROW)
  # GCC crashes on a precompiled header of another optimization level, so `model` has none.
  share_library_headers(library_headers ${common_headers} USERS tools replay analysis report workflow)
endif()

if(CLREPRO_TESTS AND WIN32)
  add_subdirectory(tests/windows/apps)
elseif(CLREPRO_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
if((CLREPRO_FUZZ OR CLREPRO_LINT) AND NOT WIN32)
  add_subdirectory(tests/fuzz)
endif()
