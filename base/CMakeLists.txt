folder_library(base USES dep_fmt dep_digest Threads::Threads)

# The part that runs inside an application: it needs only libc and throws nothing.
get_target_property(sources base SOURCES)
set(bare ${sources})
set(bare_names "/(libraries|probe|shared_memory|windows|written_pages)\\.cpp$")
list(FILTER bare INCLUDE REGEX ${bare_names})
list(FILTER sources EXCLUDE REGEX ${bare_names})
set_target_properties(base PROPERTIES SOURCES "${sources}")
add_library(base_bare STATIC ${bare})
target_compile_options(base_bare PRIVATE -O2)
target_link_libraries(base_bare PUBLIC ${CMAKE_DL_LIBS})
publish_headers(base_bare)
target_link_libraries(base PUBLIC base_bare)

if(WIN32)
  add_library(utf8_paths OBJECT win32/startup/utf8_paths.cpp)
  publish_headers(utf8_paths)
endif()
