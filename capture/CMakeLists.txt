folder_library(capture FOLDERS linux recorder USES model monitor guard)
program(clrepro-recorder lib/clrepro recorder/main.cpp capture)

# What both layers have. Like them, it needs only libc.
file(GLOB sources CONFIGURE_DEPENDS layer/*.cpp)
add_library(layer_common STATIC ${sources})
target_include_directories(layer_common PUBLIC ${PROJECT_BINARY_DIR}/include/capture ${PROJECT_BINARY_DIR}/include/format)
target_compile_options(layer_common PRIVATE -O2 -fno-semantic-interposition -fvisibility-inlines-hidden)
target_link_libraries(layer_common PUBLIC api memory_api)

add_subdirectory(opencl)
if(CUDA_INCLUDE)
  add_subdirectory(cuda)
endif()
