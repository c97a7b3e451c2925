# Small real OpenCL programs. Each C file here becomes build/apps/NAME, and each lib*.c a shared library.
function(test_app name)
  if(name MATCHES "^lib")
    add_library(app_${name} MODULE ${ARGN})
  else()
    add_executable(app_${name} ${ARGN})
  endif()
  target_compile_options(app_${name} PRIVATE -Wno-unused-parameter -Wno-deprecated-declarations -fno-sanitize=all)
  target_link_options(app_${name} PRIVATE -fno-sanitize=all LINKER:--as-needed)
  target_link_libraries(app_${name} PRIVATE ${OPENCL_LOADER} Threads::Threads)
  set_target_properties(app_${name} PROPERTIES OUTPUT_NAME ${name} PREFIX "" UNITY_BUILD OFF
                        RUNTIME_OUTPUT_DIRECTORY ${TEST_APPS} LIBRARY_OUTPUT_DIRECTORY ${TEST_APPS})
  add_dependencies(test_programs app_${name})
endfunction()

file(GLOB sources CONFIGURE_DEPENDS *.c)
file(GLOB examples ${PROJECT_SOURCE_DIR}/examples/*.c)
foreach(source ${sources} ${examples} cases/haystack.c cases/median.c cases/storm.c)
  cmake_path(GET source STEM name)
  test_app(${name} ${source})
endforeach()

test_app(google_suite google_suite.cpp)
target_link_libraries(app_google_suite PRIVATE GTest::gtest_main)

# Their failures must have a line.
target_compile_options(app_misuses PRIVATE -g)
target_compile_options(app_frames PRIVATE -g)
target_compile_options(app_pages PRIVATE -g)
target_compile_options(app_callers PRIVATE -g -O0)

# It stands in for a function of the C library.
set_target_properties(app_hazards PROPERTIES ENABLE_EXPORTS ON)

# build/apps/haystack_CASE buries that case in the haystack's calls.
foreach(case double_cancel failed_dependency freed_host_ptr release_in_callback subbuffer_rect)
  test_app(haystack_${case} cases/haystack.c cases/${case}.c)
endforeach()

# A test driver, and a program that runs on it or on NVIDIA's: whichever the library path offers.
if(CUDA_INCLUDE)
  add_library(app_cuda_driver SHARED cuda/driver.cpp cuda/graphs.cpp cuda/ptx_loader.cpp cuda/ptx_machine.cpp)
  set_target_properties(app_cuda_driver PROPERTIES OUTPUT_NAME cuda SOVERSION 1 LIBRARY_OUTPUT_DIRECTORY ${TEST_APPS}/cuda)
  target_include_directories(app_cuda_driver SYSTEM PUBLIC ${CUDA_INCLUDE})
  target_compile_options(app_cuda_driver PRIVATE -O2 $<$<CXX_COMPILER_ID:GNU>:-Wno-restrict> -fno-sanitize=all)
  target_link_options(app_cuda_driver PRIVATE -fno-sanitize=all LINKER:-Bsymbolic)
  foreach(name programs generated ranks)
    test_app(cuda_${name} cuda/${name}.c)
    target_link_libraries(app_cuda_${name} PRIVATE app_cuda_driver)
    set_target_properties(app_cuda_${name} PROPERTIES SKIP_BUILD_RPATH ON)
    target_compile_options(app_cuda_${name} PRIVATE -g)
  endforeach()

  add_library(app_nccl SHARED cuda/nccl.c)
  set_target_properties(app_nccl PROPERTIES OUTPUT_NAME nccl SOVERSION 2 LIBRARY_OUTPUT_DIRECTORY ${TEST_APPS}/cuda)
  target_compile_options(app_nccl PRIVATE -Wno-unused-parameter -fno-sanitize=all)
  target_link_options(app_nccl PRIVATE -fno-sanitize=all)
  target_link_libraries(app_nccl PRIVATE app_cuda_driver)
  target_link_libraries(app_cuda_ranks PRIVATE app_nccl)
  target_compile_options(app_cuda_ranks PRIVATE -O0 -fno-plt)

  # Each of these calls the ones before it. The last does so without a procedure linkage table, as conda-forge's does.
  foreach(name torch_cpu c10_cuda torch_cuda)
    list(LENGTH framework position)
    add_library(app_${name} SHARED cuda/framework.c)
    target_compile_options(app_${name} PRIVATE -DLIBRARY=${position} -Wno-unused-parameter -fno-sanitize=all)
    target_link_options(app_${name} PRIVATE -fno-sanitize=all)
    target_link_libraries(app_${name} PUBLIC ${framework} app_cuda_driver)
    set_target_properties(app_${name} PROPERTIES OUTPUT_NAME ${name} LIBRARY_OUTPUT_DIRECTORY ${TEST_APPS}/framework
                          BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH $ORIGIN UNITY_BUILD OFF)
    list(APPEND framework app_${name})
  endforeach()
  target_compile_options(app_torch_cuda PRIVATE -fno-plt)
  test_app(cuda_tensors cuda/tensors.c)
  target_link_libraries(app_cuda_tensors PRIVATE app_torch_cuda)
  target_compile_options(app_cuda_tensors PRIVATE -g -O0)
  set_target_properties(app_cuda_tensors PROPERTIES BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH $ORIGIN/framework)
endif()
if(CUDA_COMPILERS)
  test_app(cuda_samples cuda/samples.c)
  target_link_libraries(app_cuda_samples PRIVATE app_cuda_driver ${CUDA_NVRTC})
  cmake_path(GET CUDA_NVRTC PARENT_PATH nvrtc_folder)
  set_target_properties(app_cuda_samples PROPERTIES BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH ${nvrtc_folder})
endif()
