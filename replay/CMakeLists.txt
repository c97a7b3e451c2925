folder_library(replay FOLDERS linux USES model monitor)
capnp_schema(replay run.capnp)

file(GLOB sources CONFIGURE_DEPENDS opencl/*.cpp)
program(clrepro-player lib/clrepro "${sources}" replay guard)
target_compile_options(clrepro-player PRIVATE -O2)
