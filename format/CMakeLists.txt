add_subdirectory(api)

file(STRINGS ${OPENCL_INCLUDE}/CL/cl.h constants REGEX "^#define CL_[A-Za-z0-9_]+ +(0x[0-9A-F]+|-[0-9]+) *$")
list(FILTER constants EXCLUDE REGEX "CL_BUILD_(NONE|ERROR|IN_PROGRESS) | 0x[0-9A-F] *$|0xFFFFFFFF")
list(TRANSFORM constants REPLACE "^#define ([A-Za-z0-9_]+).*" "C(\\1),\n")
string(JOIN "" constants ${constants})
file(CONFIGURE OUTPUT constants.inc CONTENT "${constants}")

folder_library(format USES base api dep_capnp dep_zstd dep_zip)
target_sources(format PRIVATE opencl/constants.cpp opencl/statuses.cpp cuda/cubin_lines.cpp cuda/statuses.cpp)
capnp_schema(format trace.capnp)
target_include_directories(format SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_compile_definitions(format PRIVATE CLREPRO_VERSION="${PROJECT_VERSION}")
# At -O2, GCC 12 sees an overlap in `"text" + string`.
target_compile_options(format PRIVATE -O2 $<$<CXX_COMPILER_ID:GNU>:-Wno-restrict>)
