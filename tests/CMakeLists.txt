# One GoogleTest program for each folder here. A suite is named after the folder that it tests, and links it.
find_package(GTest REQUIRED)
find_library(RAPIDCHECK rapidcheck REQUIRED)
find_library(OPENCL_LOADER OpenCL REQUIRED)
include(GoogleTest)

if(CUDA_INCLUDE)
  find_library(CUDA_NVRTC nvrtc HINTS ${CUDA_INCLUDE}/../lib64 ${CUDA_INCLUDE}/../lib)
  find_program(CUDA_NVCC nvcc HINTS ${CUDA_INCLUDE}/../bin ${CUDA_INCLUDE}/../../../bin)
  if(CUDA_NVRTC AND CUDA_NVCC)
    set(CUDA_COMPILERS ON)
  else()
    message(WARNING "NVRTC or nvcc is missing, so the tests of tests/cuda_source are not built.")
  endif()
endif()

set(TEST_APPS ${PROJECT_BINARY_DIR}/apps)
add_custom_target(test_programs)
add_subdirectory(apps)
add_subdirectory(support)

set(suites base format source model monitor guard capture replay analysis minimizer report cli)
if(CUDA_INCLUDE)
  # This suite takes CUDA programs through the commands.
  add_library(cuda ALIAS cli)
  list(APPEND suites cuda)
endif()
if(CUDA_COMPILERS)
  add_library(cuda_source INTERFACE)
  target_link_libraries(cuda_source INTERFACE cli)
  target_compile_definitions(cuda_source INTERFACE NVRTC_LIBRARY="${CUDA_NVRTC}" NVCC_PROGRAM="${CUDA_NVCC}")
  list(APPEND suites cuda_source)
endif()

foreach(suite ${suites})
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${suite}/*.cpp)
  if(sources)
    add_executable(${suite}_tests ${sources})
    target_compile_options(${suite}_tests PRIVATE -O0)
    target_link_libraries(${suite}_tests PRIVATE ${suite} test_support GTest::gmock_main ${RAPIDCHECK})
    set_target_properties(${suite}_tests PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
    add_dependencies(${suite}_tests clrepro test_programs)
    list(APPEND test_targets ${suite}_tests)
    gtest_discover_tests(${suite}_tests TEST_PREFIX ${suite}. DISCOVERY_MODE PRE_TEST NO_PRETTY_VALUES PROPERTIES TIMEOUT 600)
  endif()
endforeach()

# scripts/test-windows runs this one, which drives the Windows build under Wine.
add_executable(windows_tests windows/windows_test.cpp)
target_compile_options(windows_tests PRIVATE -O0)
target_include_directories(windows_tests PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(windows_tests PRIVATE test_support GTest::gmock_main)
set_target_properties(windows_tests PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
add_dependencies(windows_tests clrepro test_programs)

share_library_headers(test_headers ${common_headers} gmock/gmock.h FLAGS -O0 -fPIE LIBRARIES GTest::gmock
  USERS ${test_targets} windows_tests)

# Debian's Python has the modules that scripts/packages installs.
add_test(NAME report.Page COMMAND /usr/bin/python3 ${CMAKE_CURRENT_SOURCE_DIR}/report/page_test.py ${PROJECT_BINARY_DIR})
set_tests_properties(report.Page PROPERTIES TIMEOUT 600)

file(GLOB pages CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/docs/tutorials/*.md)
foreach(page ${pages} ${PROJECT_SOURCE_DIR}/README.md)
  cmake_path(GET page STEM name)
  add_test(NAME docs.${name} COMMAND /usr/bin/python3 ${CMAKE_CURRENT_SOURCE_DIR}/docs/tutorials_test.py ${PROJECT_BINARY_DIR} ${page})
  set_tests_properties(docs.${name} PROPERTIES TIMEOUT 600)
endforeach()
