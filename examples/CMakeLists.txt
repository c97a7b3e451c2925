# A project of its own, with a test suite for docs/tutorials/suite-fails-in-ci.md.
cmake_minimum_required(VERSION 3.20)
project(examples C)
enable_testing()
foreach(name heat tiles)
  add_executable(${name} ${name}.c)
  target_link_libraries(${name} OpenCL)
  add_test(NAME ${name} COMMAND ${name} WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
endforeach()
