# Programs, a loader and a driver for the tests under Wine, in build/windows/apps and apps32.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${OUTPUT_ROOT}/apps${NARROW})
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
set(CMAKE_ARCHIVE_OUTPUT_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
set(CMAKE_SHARED_LIBRARY_PREFIX "")
set(CMAKE_SHARED_MODULE_PREFIX "")
set(CMAKE_UNITY_BUILD OFF)
add_compile_options(-Wno-unused-parameter -Wno-deprecated-declarations)
add_link_options(LINKER:--add-stdcall-alias)
include_directories(${PROJECT_SOURCE_DIR})

add_library(OpenCL SHARED loader.cpp)
add_library(test-driver MODULE driver.cpp)
set_target_properties(OpenCL test-driver PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/system
                      LIBRARY_OUTPUT_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/system)
add_executable(host host.c)
target_link_options(host PRIVATE -municode)
link_libraries(OpenCL)

set(cases ${PROJECT_SOURCE_DIR}/tests/apps/cases)
add_executable(haystack ${cases}/haystack.c)
add_executable(haystack_subbuffer_rect ${cases}/haystack.c ${cases}/subbuffer_rect.c)
add_executable(widths ${PROJECT_SOURCE_DIR}/tests/apps/widths.c)
add_executable(endings endings.c)
add_executable(throwing throwing.cpp)
add_library(early-library SHARED early.c)
add_executable(early early.c)
target_compile_definitions(early PRIVATE EARLY_PROGRAM)
target_link_libraries(early early-library)

# The haystack as a plug-in, for `host`.
add_library(plugin MODULE ${cases}/haystack.c)
target_compile_definitions(plugin PRIVATE main=run_plugin)
