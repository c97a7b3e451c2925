folder_library(replay FOLDERS cuda linux USES model monitor)
capnp_schema(replay run.capnp)

file(GLOB sources CONFIGURE_DEPENDS opencl/*.cpp)
program(clrepro-player lib/clrepro "${sources}" replay guard)
target_compile_options(clrepro-player PRIVATE -O2)

if(CUDA_INCLUDE)
  file(GLOB sources CONFIGURE_DEPENDS cuda/player/*.cpp)
  program(clrepro-cuda-player lib/clrepro "${sources}" replay)
  target_include_directories(clrepro-cuda-player SYSTEM PRIVATE ${CUDA_INCLUDE})
endif()
