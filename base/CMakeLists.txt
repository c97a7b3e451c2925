folder_library(base FOLDERS posix USES dep_fmt Threads::Threads)

# The part that runs inside an application: it needs only libc and throws nothing.
set(bare ${CMAKE_CURRENT_SOURCE_DIR}/posix/probe.cpp ${CMAKE_CURRENT_SOURCE_DIR}/posix/shared_memory.cpp
         ${CMAKE_CURRENT_SOURCE_DIR}/posix/written_pages.cpp)
add_library(memory_api STATIC ${bare})
target_compile_options(memory_api PRIVATE -O2)
publish_headers(memory_api)
get_target_property(sources base SOURCES)
list(REMOVE_ITEM sources ${bare})
set_target_properties(base PROPERTIES SOURCES "${sources}")
target_link_libraries(base PUBLIC memory_api)
