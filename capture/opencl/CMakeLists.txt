# The library inside the application. It needs only libc, shows no C++ symbol, and is never unloaded.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(layer MODULE ${sources})
target_compile_options(layer PRIVATE -O2 -fno-semantic-interposition -fvisibility-inlines-hidden)
target_link_libraries(layer PRIVATE guard layer_common)
target_link_options(layer PRIVATE -static-libstdc++ -static-libgcc
                    LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/layer.map,-z,nodelete,-z,now,-Bsymbolic,--gc-sections)
set_target_properties(layer PROPERTIES OUTPUT_NAME clrepro-layer LIBRARY_OUTPUT_DIRECTORY ${SHIPPED_FOLDER})
install(TARGETS layer LIBRARY DESTINATION lib/clrepro)
