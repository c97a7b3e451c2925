/* Healthy programs that a replay or the exported C can easily get wrong, or judge wrongly. */
#include "scenario.h"

static void end_pointer(void) {
  int* data = clSVMAlloc(context, CL_MEM_SVM_FINE_GRAIN_BUFFER, 1024, 0);
  cl_kernel kernel = kernel_in(
      program_of("kernel void work(global int* p, global int* end) { while (p != end) *p++ = 7; }"), "");
  OK(clSetKernelArgSVMPointer(kernel, 0, data));
  OK(clSetKernelArgSVMPointer(kernel, 1, data + 256));
  launch(kernel, 1);
  OK(clFinish(queue));
  show(data, 1024);
}

static cl_program compiled(const char* source, const char* options) {
  cl_program program = program_of(source);
  OK(clCompileProgram(program, 0, NULL, options, 0, NULL, NULL, NULL, NULL));
  return program;
}

static cl_program linked(const char* options, cl_uint count, const cl_program* inputs) {
  cl_program program = clLinkProgram(context, 1, &device, options, count, inputs, NULL, NULL, &error);
  OK(error);
  return program;
}

static cl_program reloaded(cl_program program) {
  size_t size;
  OK(clGetProgramInfo(program, CL_PROGRAM_BINARY_SIZES, sizeof size, &size, NULL));
  unsigned char* binary = malloc(size);
  OK(clGetProgramInfo(program, CL_PROGRAM_BINARIES, sizeof binary, (void*)&binary, NULL));
  cl_program loaded =
      clCreateProgramWithBinary(context, 1, &device, &size, (const unsigned char**)&binary, NULL, &error);
  OK(error);
  free(binary);
  return loaded;
}

static void run_linked(cl_program program) {
  cl_mem memory = buffer_of(1);
  run_on(clCreateKernel(program, "work", NULL), memory);
  show_buffer(memory);
}

static const char* const caller =
    "int scaled(int x);\nkernel void work(global int* x) { x[get_global_id(0)] = "
    "scaled(x[get_global_id(0)]); }";
static const char* const callee = "int scaled(int x) { return x * FACTOR; }";

static void object_binary(void) {
  const cl_program parts[] = {reloaded(compiled(caller, "")), reloaded(compiled(callee, "-DFACTOR=5"))};
  run_linked(linked("", 2, parts));
}

static void library_binary(void) {
  cl_program object = compiled(callee, "-DFACTOR=6");
  const cl_program parts[] = {compiled(caller, ""), reloaded(linked("-create-library", 1, &object))};
  run_linked(linked("", 2, parts));
}

static void linked_binary(void) {
  const cl_program parts[] = {compiled(caller, ""), compiled(callee, "-DFACTOR=7")};
  cl_program program = reloaded(linked("", 2, parts));
  OK(clBuildProgram(program, 0, NULL, "", NULL, NULL));
  run_linked(program);
}

static void run_and_show(const char* source, cl_mem memory) {
  run_on(kernel_in(program_of(source), ""), memory);
  show_buffer(memory);
}

/* The address of a buffer differs from run to run. */
static void unstable(void) {
  run_and_show("kernel void work(global uint* p) { *p = ((ulong)p * 0x9e3779b97f4a7c15ul) >> 32; }",
               buffer_of(1));
}

static void half_written(void) {
  cl_mem memory = buffer(0, NULL);
  OK(clEnqueueWriteBuffer(queue, memory, CL_TRUE, 0, BYTES / 2, numbers(1), 0, NULL, NULL));
  show_buffer(memory);
}

/* Only a compiler for the host's CPU defines this macro. */
#define ON_POCL(there, elsewhere) \
  "\n#if defined __x86_64__ || defined __aarch64__\n" there "\n#else\n" elsewhere "\n#endif\n"

/* Read as doubles, the two results would be close. */
static void wrong_float(void) {
  run_and_show(
      "kernel void work(global float* x) { int i = get_global_id(0); x[i] = i & 2 ? 100.f : 1.f; if (i == 0) "
      "x[0] = " ON_POCL("2.f", "1.f") "; }",
      buffer_of(1));
}

static void rounded_float(void) {
  run_and_show("kernel void work(global float* x) { x[get_global_id(0)] = " ON_POCL("1.f", "1.000001f") "; }",
               buffer_of(1));
}

/* Read as floats, the two results would be close. */
static void wrong_integer(void) {
  run_and_show(
      "kernel void work(global int* x) { x[get_global_id(0)] = " ON_POCL("0x3f800000", "0x3f800001") "; }",
      buffer_of(1));
}

MAIN(SCENARIO(end_pointer), SCENARIO(object_binary), SCENARIO(library_binary), SCENARIO(linked_binary),
     SCENARIO(unstable), SCENARIO(half_written), SCENARIO(wrong_float), SCENARIO(rounded_float),
     SCENARIO(wrong_integer))
