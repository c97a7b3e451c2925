folder_library(replay USES monitor)

file(GLOB sources CONFIGURE_DEPENDS player/*.cpp)
program(clrepro-player lib/clrepro "${sources}" replay guard)
target_compile_options(clrepro-player PRIVATE -O2)
