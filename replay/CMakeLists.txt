folder_library(replay USES model monitor)

file(GLOB sources CONFIGURE_DEPENDS opencl/*.cpp)
program(clrepro-player lib/clrepro "${sources}" replay guard)
target_compile_options(clrepro-player PRIVATE -O2)
