// A GoogleTest program, of whose tests two catch a build error.
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <gtest/gtest.h>

namespace {

cl_int build(const char* source) {
  cl_platform_id platform = nullptr;
  cl_device_id device = nullptr;
  clGetPlatformIDs(1, &platform, nullptr);
  clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, nullptr);
  static cl_context context = clCreateContext(nullptr, 1, &device, nullptr, nullptr, nullptr);
  return clBuildProgram(clCreateProgramWithSource(context, 1, &source, nullptr, nullptr), 0, nullptr, "",
                        nullptr, nullptr);
}

TEST(Kernels, First) { EXPECT_NE(build("kernel void work(global int* x) { *x = missing; }"), CL_SUCCESS); }
TEST(Kernels, Second) { EXPECT_EQ(build("kernel void work(global int* x) { *x = 1; }"), CL_SUCCESS); }
TEST(Kernels, Third) { EXPECT_NE(build("kernel void work(global int* x) { *x = missing; }"), CL_SUCCESS); }

}  // namespace
