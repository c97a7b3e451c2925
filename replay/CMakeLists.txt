# What the runner and the players share.
set(shared player_support.cpp protocol.cpp wire.cpp)
add_library(protocol STATIC ${shared})
target_link_libraries(protocol PUBLIC model)
publish_headers(protocol)
capnp_schema(protocol run.capnp)

if(NOT NARROW)
  folder_library(replay FOLDERS cuda USES protocol monitor)
  get_target_property(sources replay SOURCES)
  list(TRANSFORM shared PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/)
  list(REMOVE_ITEM sources ${shared})
  set_target_properties(replay PROPERTIES SOURCES "${sources}")
endif()

file(GLOB sources CONFIGURE_DEPENDS opencl/*.cpp)
program(clrepro-player lib/clrepro "${sources}" protocol guard)
target_compile_options(clrepro-player PRIVATE -O2)

if(CUDA_INCLUDE)
  file(GLOB sources CONFIGURE_DEPENDS cuda/player/*.cpp)
  program(clrepro-cuda-player lib/clrepro "${sources}" replay)
  target_include_directories(clrepro-cuda-player SYSTEM PRIVATE ${CUDA_INCLUDE})
endif()
