# The part of format/ that the layer uses: it needs no library and throws nothing.
folder_library(api USES base_bare)
target_sources(api PRIVATE ../opencl/images.cpp ../opencl/query.cpp ../opencl/table.cpp ../cuda/image.cpp ../cuda/table.cpp)
publish_headers(api ../opencl)
publish_headers(api ../cuda)
target_compile_options(api PRIVATE -O2)

if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  add_library(hash_avx2 OBJECT hash.cpp)
  target_compile_options(hash_avx2 PRIVATE -O3 -mavx2 -DWIDE_VARIANT)
  publish_headers(hash_avx2)
  target_sources(api PRIVATE $<TARGET_OBJECTS:hash_avx2>)
endif()
