# The loader puts the small audit library into every process, and that loads the layer at the first CUDA call.
function(cuda_library target name)
  add_library(${target} MODULE ${ARGN})
  target_include_directories(${target} SYSTEM PRIVATE ${CUDA_INCLUDE})
  target_compile_options(${target} PRIVATE -O2 -fno-semantic-interposition -fvisibility-inlines-hidden)
  target_link_libraries(${target} PRIVATE layer_common)
  target_link_options(${target} PRIVATE -static-libstdc++ -static-libgcc
                      LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map,-z,nodelete,-z,now,-Bsymbolic,--gc-sections,--as-needed)
  set_target_properties(${target} PROPERTIES OUTPUT_NAME ${name} LIBRARY_OUTPUT_DIRECTORY ${SHIPPED_FOLDER})
  install(TARGETS ${target} LIBRARY DESTINATION lib/clrepro)
endfunction()

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
list(FILTER sources EXCLUDE REGEX "/audit\\.cpp$")
cuda_library(cuda_layer clrepro-cuda-layer ${sources})
cuda_library(cuda_audit clrepro-cuda-audit audit.cpp)
# It has a C library of its own, and no sanitizer's runtime.
target_compile_options(cuda_audit PRIVATE -O1 -fno-sanitize=all)
target_link_options(cuda_audit PRIVATE -fno-sanitize=all)
add_dependencies(cuda_audit cuda_layer)
