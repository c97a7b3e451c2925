# Targets for the folders of the layout. Each folder sees its own headers and those of the targets that it
# links, through a tree of links in the build folder, so an include against the order does not compile.

set(SHIPPED_FOLDER ${PROJECT_BINARY_DIR}/lib/clrepro)

# publish_headers(target [folder]): those of this folder, or of another one relative to it.
function(publish_headers target)
  get_filename_component(headers ${CMAKE_CURRENT_SOURCE_DIR}/${ARGN} ABSOLUTE)
  file(RELATIVE_PATH folder ${PROJECT_SOURCE_DIR} ${headers})
  set(view ${PROJECT_BINARY_DIR}/include/${target})
  cmake_path(GET folder PARENT_PATH parent)
  file(MAKE_DIRECTORY ${view}/${parent})
  file(CREATE_LINK ${headers} ${view}/${folder} SYMBOLIC)
  target_include_directories(${target} PUBLIC ${view})
endfunction()

# folder_library(target [FOLDERS subfolder...] [USES target...]): a library of this folder's sources.
function(folder_library target)
  cmake_parse_arguments(ARG "" "" "FOLDERS;USES" ${ARGN})
  list(TRANSFORM ARG_FOLDERS APPEND /*.cpp)
  file(GLOB sources CONFIGURE_DEPENDS *.cpp ${ARG_FOLDERS})
  list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")
  add_library(${target} STATIC ${sources})
  target_link_libraries(${target} PUBLIC ${ARG_USES})
  publish_headers(${target})
endfunction()

# program(target folder source library...): an executable, left in that folder of the build tree.
function(program target folder source)
  add_executable(${target} ${source})
  target_link_libraries(${target} PRIVATE ${ARGN})
  target_link_options(${target} PRIVATE -static-libstdc++ -static-libgcc)
  set_target_properties(${target} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${folder})
  install(TARGETS ${target} RUNTIME DESTINATION ${folder})
endfunction()

# capnp_schema(target file): compiles a schema of this folder into the target. Its header is FOLDER/FILE.h.
add_custom_target(schemas)
function(capnp_schema target file)
  file(RELATIVE_PATH name ${PROJECT_SOURCE_DIR} ${CMAKE_CURRENT_SOURCE_DIR}/${file})
  set(out ${PROJECT_BINARY_DIR}/schemas)
  file(MAKE_DIRECTORY ${out})
  add_custom_command(
    OUTPUT ${out}/${name}.h ${out}/${name}.c++
    COMMAND ${CAPNP} compile -I${PROJECT_SOURCE_DIR} --src-prefix=${PROJECT_SOURCE_DIR} -oc++:${out} ${PROJECT_SOURCE_DIR}/${name}
    DEPENDS ${file})
  add_custom_target(${target}_schema DEPENDS ${out}/${name}.h)
  add_dependencies(${target} ${target}_schema)
  add_dependencies(schemas ${target}_schema)
  target_sources(${target} PRIVATE ${out}/${name}.c++)
  set_source_files_properties(${out}/${name}.c++ PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
  target_include_directories(${target} SYSTEM PRIVATE ${out})
  target_compile_definitions(${target} PRIVATE NDEBUG)
  target_compile_options(${target} PRIVATE "SHELL:-include ${PROJECT_SOURCE_DIR}/format/capnp_prelude.h")
endfunction()
