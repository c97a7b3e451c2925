# The libraries of a build for Windows. scripts/build has unpacked Debian's source packages into SOURCES.
set(SOURCES ${PROJECT_SOURCE_DIR}/build/windows/sources)
enable_language(RC)
add_compile_definitions(_WIN32_WINNT=0x0A00 NOMINMAX _FILE_OFFSET_BITS=64)
add_compile_options(-Wa,-mbig-obj)
add_link_options(-static -s)

# A 32-bit build makes only what must have the application's width, and puts it among the 64-bit build's files.
set(OUTPUT_ROOT ${PROJECT_SOURCE_DIR}/build/windows)
if(CMAKE_SIZEOF_VOID_P EQUAL 4)
  set(NARROW 32)
  # Callers align the stack to four bytes only, and stacks are walked by their frame pointers.
  add_compile_options(-msse2 -mfpmath=sse -mstackrealign -fno-omit-frame-pointer)
  add_link_options(LINKER:--large-address-aware)
endif()

# These are only headers. Their folder as a whole would bring glibc's too.
set(OPENCL_INCLUDE ${PROJECT_BINARY_DIR}/headers)
file(MAKE_DIRECTORY ${OPENCL_INCLUDE})
foreach(name CL CLI fmt nlohmann xxhash.h)
  file(CREATE_LINK /usr/include/${name} ${OPENCL_INCLUDE}/${name} SYMBOLIC)
endforeach()
include_directories(SYSTEM ${OPENCL_INCLUDE})

# outside_library(target package SOURCES pattern... [HEADERS folder...]): the paths are inside the package.
function(outside_library target package)
  cmake_parse_arguments(ARG "" "" "SOURCES;HEADERS" ${ARGN})
  list(TRANSFORM ARG_SOURCES PREPEND ${SOURCES}/${package}/)
  list(TRANSFORM ARG_HEADERS PREPEND ${SOURCES}/${package}/)
  file(GLOB sources ${ARG_SOURCES})
  add_library(${target} STATIC EXCLUDE_FROM_ALL ${sources})
  target_include_directories(${target} SYSTEM PUBLIC ${ARG_HEADERS})
  target_compile_options(${target} PRIVATE -w)
  target_compile_definitions(${target} PRIVATE NDEBUG)
  set_target_properties(${target} PROPERTIES UNITY_BUILD OFF EXPORT_COMPILE_COMMANDS OFF)
endfunction()

add_library(dep_digest INTERFACE)
target_link_libraries(dep_digest INTERFACE bcrypt)

outside_library(dep_zstd libzstd SOURCES lib/common/*.c lib/compress/*.c lib/decompress/*.c HEADERS lib)
target_compile_definitions(dep_zstd PRIVATE ZSTD_DISABLE_ASM DYNAMIC_BMI2=0)
target_compile_options(dep_zstd PRIVATE -O2)

outside_library(dep_zip minizip SOURCES ioapi.c unzip.c zip.c HEADERS ..)
target_link_libraries(dep_zip PUBLIC z)

outside_library(dep_png libpng1.6 SOURCES png.c png[egmprsw]*.c pngtrans.c HEADERS .)
configure_file(${SOURCES}/libpng1.6/scripts/pnglibconf.h.prebuilt ${OPENCL_INCLUDE}/pnglibconf.h COPYONLY)
target_link_libraries(dep_png PUBLIC z)

set(kj array list common debug exception io memory mutex string source-location hash table thread time arena units encoding)
set(capnp blob arena layout list any message serialize)
list(TRANSFORM kj REPLACE ".+" "src/kj/\\0.c++")
list(TRANSFORM capnp REPLACE ".+" "src/capnp/\\0.c++")
outside_library(dep_capnp capnproto SOURCES ${kj} ${capnp} HEADERS src)
target_compile_definitions(dep_capnp PUBLIC CAPNP_LITE)
set_target_properties(dep_capnp PROPERTIES CXX_STANDARD 17 CXX_EXTENSIONS ON)
# The package lacks this header.
file(CONFIGURE OUTPUT ${OPENCL_INCLUDE}/win32-api-version.h CONTENT "#define WIN32_LEAN_AND_MEAN\n")
