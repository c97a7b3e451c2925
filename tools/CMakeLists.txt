folder_library(tools FOLDERS cuda opencl USES model monitor)

if(CUDA_INCLUDE)
  program(clrepro-nvrtc lib/clrepro cuda/nvrtc/main.cpp ${CMAKE_DL_LIBS})
endif()
