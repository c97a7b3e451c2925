# The library inside the application. It needs only libc, shows no C++ symbol, and is never unloaded.
own_sources(sources)
add_library(layer MODULE ${sources})
target_compile_options(layer PRIVATE -O2 -fno-semantic-interposition -fvisibility-inlines-hidden)
target_link_libraries(layer PRIVATE guard layer_common)
if(WIN32)
  target_link_options(layer PRIVATE LINKER:--exclude-all-symbols,--gc-sections)
  set_target_properties(layer PROPERTIES PREFIX "")
else()
  target_link_options(layer PRIVATE -static-libstdc++ -static-libgcc
                      LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/linux/layer.map,-z,nodelete,-z,now,-Bsymbolic,--gc-sections)
endif()
set_target_properties(layer PROPERTIES OUTPUT_NAME clrepro-layer${NARROW} LIBRARY_OUTPUT_DIRECTORY ${SHIPPED_FOLDER})
install(TARGETS layer LIBRARY DESTINATION lib/clrepro)
