# Targets for the folders of the layout. Each folder sees its own headers and those of the targets that it
# links, through a tree of links in the build folder, so an include against the order does not compile.

set(SHIPPED_FOLDER ${OUTPUT_ROOT}/lib/clrepro)

# own_sources(variable [subfolder...]): those of this folder and of the ones named, each with its subfolder for this system.
function(own_sources variable)
  if(WIN32)
    set(system win32)
  else()
    set(system linux posix)
  endif()
  foreach(name ${system})
    list(TRANSFORM ARGN APPEND /${name} OUTPUT_VARIABLE below)
    list(APPEND system ${below})
  endforeach()
  list(TRANSFORM system APPEND /*.cpp)
  list(TRANSFORM ARGN APPEND /*.cpp)
  file(GLOB system_sources CONFIGURE_DEPENDS ${system})
  file(GLOB sources CONFIGURE_DEPENDS *.cpp ${ARGN})
  if(WIN32)
    # The macros of windows.h must not reach neutral code.
    set_source_files_properties(${system_sources} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
  endif()
  list(APPEND sources ${system_sources})
  list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")
  set(${variable} ${sources} PARENT_SCOPE)
endfunction()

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
  own_sources(sources ${ARG_FOLDERS})
  add_library(${target} STATIC ${sources})
  target_link_libraries(${target} PUBLIC ${ARG_USES})
  publish_headers(${target})
endfunction()

# embed_texts(target file...): `#include "NAME.inc"` then gives the text of the file NAME as a string literal.
function(embed_texts target)
  foreach(file ${ARGN})
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${file})
    file(READ ${file} text)
    cmake_path(GET file FILENAME name)
    file(CONFIGURE OUTPUT ${name}.inc CONTENT "R\"file(\n@text@)file\"\n" @ONLY)
  endforeach()
  target_include_directories(${target} PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
endfunction()

# share_library_headers(name header... [FLAGS flag...] [LIBRARIES target...] [USERS target...]):
# precompiles the headers once for those targets.
function(share_library_headers name)
  cmake_parse_arguments(ARG "" "" "FLAGS;LIBRARIES;USERS" ${ARGN})
  if(CLREPRO_LINT)
    return()
  endif()
  file(CONFIGURE OUTPUT ${name}.cpp CONTENT "")
  add_library(${name} OBJECT ${CMAKE_CURRENT_BINARY_DIR}/${name}.cpp)
  target_compile_options(${name} PRIVATE ${ARG_FLAGS})
  target_link_libraries(${name} PRIVATE ${ARG_LIBRARIES})
  list(TRANSFORM ARG_UNPARSED_ARGUMENTS REPLACE "(.+)" "<\\1>")
  target_precompile_headers(${name} PRIVATE ${ARG_UNPARSED_ARGUMENTS})
  foreach(user ${ARG_USERS})
    target_precompile_headers(${user} REUSE_FROM ${name})
  endforeach()
endfunction()
set(common_headers algorithm filesystem functional future map set sstream unordered_map variant fmt/format.h nlohmann/json.hpp)

# program(target folder source library...): an executable, left in that folder of the build tree.
function(program target folder source)
  add_executable(${target} ${source})
  target_link_libraries(${target} PRIVATE ${ARGN})
  target_link_options(${target} PRIVATE -static-libstdc++ -static-libgcc)
  set_target_properties(${target} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${OUTPUT_ROOT}/${folder} OUTPUT_NAME ${target}${NARROW})
  if(WIN32)
    target_sources(${target} PRIVATE ${PROJECT_SOURCE_DIR}/packaging/program.rc $<TARGET_OBJECTS:utf8_paths>)
    target_link_options(${target} PRIVATE LINKER:--wrap=mbrtowc)
  endif()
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
