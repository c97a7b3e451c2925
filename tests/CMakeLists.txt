# One GoogleTest program for each folder here. A suite is named after the folder that it tests, and links it.
find_package(GTest REQUIRED)
find_library(RAPIDCHECK rapidcheck REQUIRED)
find_library(OPENCL_LOADER OpenCL REQUIRED)
include(GoogleTest)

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

foreach(suite ${suites})
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${suite}/*.cpp)
  if(sources)
    add_executable(${suite}_tests ${sources})
    target_compile_options(${suite}_tests PRIVATE -O0)
    target_link_libraries(${suite}_tests PRIVATE ${suite} test_support GTest::gmock_main ${RAPIDCHECK})
    set_target_properties(${suite}_tests PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
    add_dependencies(${suite}_tests clrepro test_programs)
    gtest_discover_tests(${suite}_tests TEST_PREFIX ${suite}. DISCOVERY_MODE PRE_TEST NO_PRETTY_VALUES PROPERTIES TIMEOUT 600)
  endif()
endforeach()

# Debian's Python has the modules that scripts/packages installs.
add_test(NAME report.Page COMMAND /usr/bin/python3 ${CMAKE_CURRENT_SOURCE_DIR}/report/page_test.py ${PROJECT_BINARY_DIR})
set_tests_properties(report.Page PROPERTIES TIMEOUT 600)
