/* Every way to a program, and extension functions. Files are looked for in the working folder. */
#include "scenario.h"
/* after scenario.h, which picks the features */
#include <dlfcn.h>

static void show_work(cl_kernel kernel) {
  cl_mem memory = buffer_of(1);
  run_on(kernel, memory);
  show_buffer(memory);
}

static size_t load(const char* name, unsigned char* bytes, size_t room) {
  FILE* file = fopen(name, "rb");
  const size_t size = file ? fread(bytes, 1, room, file) : 0;
  if (file) fclose(file);
  return size;
}

/* main.cl, with the options in the variable OPTIONS. */
static void from_file(void) {
  static unsigned char text[65536];
  load("main.cl", text, sizeof text - 1);
  show_work(kernel_in(program_of((const char*)text), getenv("OPTIONS")));
}

static void explicit_lengths(void) {
  const char* parts[] = {"kernel void work(global int* x) {GARBAGE", " x[get_global_id(0)] += 2; }"};
  const size_t lengths[] = {33, 0};
  show_work(kernel_in(clCreateProgramWithSource(context, 2, parts, lengths, NULL), NULL));
}

static void compiled_and_linked(void) {
  const char* name = "twice.h";
  cl_program header = program_of("int twice(int x);"),
             parts[] = {program_of("#include \"twice.h\"\nkernel void work(global int* x) { "
                                   "x[get_global_id(0)] = twice(x[get_global_id(0)]); }"),
                        program_of("int twice(int x) { return 2 * x; }")};
  OK(clCompileProgram(parts[0], 0, NULL, "", 1, &header, &name, NULL, NULL));
  OK(clCompileProgram(parts[1], 0, NULL, "", 0, NULL, NULL, NULL, NULL));
  cl_kernel kernel;
  OK(clCreateKernelsInProgram(clLinkProgram(context, 1, &device, "", 2, parts, NULL, NULL, NULL), 1, &kernel,
                              NULL));
  show_work(kernel);
}

static void cached_binary(void) {
  static unsigned char bytes[1 << 22];
  const unsigned char* binary = bytes;
  size_t size = load("cached.bin", bytes, sizeof bytes);
  cl_program program =
      size ? clCreateProgramWithBinary(context, 1, &device, &size, &binary, NULL, NULL) : NULL;
  if (program) return show_work(kernel_in(program, ""));
  program = program_of("kernel void work(global int* x) { x[get_global_id(0)] += STEP; }");
  show_work(kernel_in(program, "-D STEP=4"));
  OK(clGetProgramInfo(program, CL_PROGRAM_BINARY_SIZES, sizeof size, &size, NULL));
  OK(clGetProgramInfo(program, CL_PROGRAM_BINARIES, sizeof binary, &binary, NULL));
  FILE* file = fopen("cached.bin", "wb");
  fwrite(bytes, 1, size, file);
  fclose(file);
}

/* work.spv has the kernel `work`, and a specialization constant of id 1. */
static void spirv(void) {
  static unsigned char bytes[65536];
  const int step = 11;
  cl_program program = clCreateProgramWithIL(context, bytes, load("work.spv", bytes, sizeof bytes), &error);
  OK(error);
  OK(clSetProgramSpecializationConstant(program, 1, sizeof step, &step));
  show_work(kernel_in(program, ""));
}

/* Extension functions take only integers and pointers. */
typedef size_t (*extension)(size_t, ...);
static extension look_up(const char* name) {
  extension function = (extension)clGetExtensionFunctionAddressForPlatform(platform, name);
  if (!function) exit(77);
  return function;
}

static int has_early_command_buffers(void) {
  cl_name_version all[200] = {{0}};
  OK(clGetDeviceInfo(device, CL_DEVICE_EXTENSIONS_WITH_VERSION, sizeof all, all, NULL));
  for (int i = 0; i < 200; i++)
    if (strcmp(all[i].name, "cl_khr_command_buffer") == 0) return all[i].version < CL_MAKE_VERSION(0, 9, 5);
  return 0;
}

static void command_buffer(void) {
  const size_t items = N, none = 0, one = 1, size = BYTES;
  cl_mem memory = buffer_of(1), copy = buffer(0, NULL);
  cl_kernel kernel = tripler();
  cl_uint launched = 0;
  const size_t commands = look_up("clCreateCommandBufferKHR")(1, &queue, none, &error);
  OK(error);
  OK(clSetKernelArg(kernel, 0, sizeof memory, &memory));
  OK(look_up("clCommandNDRangeKernelKHR")(commands, none, none, kernel, one, none, &items, none, none, none,
                                          &launched, none));
  OK(has_early_command_buffers() ? look_up("clCommandCopyBufferKHR")(commands, none, memory, copy, none, none,
                                                                     size, one, &launched, none, none)
                                 : look_up("clCommandCopyBufferKHR")(commands, none, none, memory, copy, none,
                                                                     none, size, one, &launched, none, none));
  OK(look_up("clFinalizeCommandBufferKHR")(commands));
  for (int round = 0; round < 2; round++) {
    OK(look_up("clEnqueueCommandBufferKHR")(0, none, commands, none, none, none));
    OK(clFinish(queue));
    show_buffer(copy);
  }
}

static void unified_shared_memory(void) {
  const size_t none = 0, size = BYTES, blocking = CL_TRUE;
  int* host = fill((int*)look_up("clHostMemAllocINTEL")((size_t)context, none, size, none, &error), N, 2);
  int* both = (int*)look_up("clSharedMemAllocINTEL")((size_t)context, device, none, size, none, &error);
  const size_t far = look_up("clDeviceMemAllocINTEL")((size_t)context, device, none, size, none, &error);
  cl_kernel kernel = tripler();
  OK(look_up("clEnqueueMemcpyINTEL")((size_t)queue, none, far, host, size, none, none, none));
  OK(look_up("clSetKernelArgMemPointerINTEL")((size_t)kernel, none, far));
  launch(kernel, N);
  OK(look_up("clEnqueueMemcpyINTEL")((size_t)queue, blocking, both, far, size, none, none, none));
  both[5] = 0;
  OK(look_up("clSetKernelArgMemPointerINTEL")((size_t)kernel, none, both));
  launch(kernel, N);
  OK(clFinish(queue));
  show(both, BYTES);
  OK(look_up("clMemBlockingFreeINTEL")((size_t)context, far));
}

static void pipes(void) {
  cl_program program = program_of(
      "kernel void work(write_only pipe int p) { int x = 21; write_pipe(p, &x); }\n"
      "kernel void take(global int* x, read_only pipe int p) { int got; read_pipe(p, &got); x[0] = got; }");
  cl_kernel put = kernel_in(program, "-cl-std=CL2.0"), take = clCreateKernel(program, "take", NULL);
  cl_mem pipe = clCreatePipe(context, 0, sizeof(int), 16, NULL, &error), memory = buffer_of(1);
  OK(clSetKernelArg(put, 0, sizeof pipe, &pipe));
  OK(clSetKernelArg(take, 0, sizeof memory, &memory));
  OK(clSetKernelArg(take, 1, sizeof pipe, &pipe));
  launch(put, 1);
  launch(take, 1);
  show_buffer(memory);
}

/* For libsharing.so. */
cl_mem clCreateFromGLBuffer(cl_context, cl_mem_flags, cl_uint, cl_int*);
cl_int clEnqueueAcquireGLObjects(cl_command_queue, cl_uint, const cl_mem*, cl_uint, const cl_event*,
                                 cl_event*);

static void graphics_objects(void) {
  cl_mem memory = clCreateFromGLBuffer(context, CL_MEM_READ_WRITE, BYTES, &error);
  cl_kernel kernel = tripler();
  for (int frame = 0; frame < 2; frame++) {
    cl_event acquired;
    OK(clEnqueueAcquireGLObjects(queue, 1, &memory, 0, NULL, &acquired));
    OK(clWaitForEvents(1, &acquired));
    run_on(kernel, memory);
    show_buffer(memory);
  }
}

static void imported_memory(void) {
  const cl_mem_properties from_descriptor[] = {0x2060, 7, 0x2051, (size_t)device, 0, 0};
  cl_mem memory = clCreateBufferWithProperties(context, from_descriptor, 0, BYTES, NULL, &error);
  OK(clEnqueueAcquireGLObjects(queue, 1, &memory, 0, NULL, NULL));
  show_buffer(memory);
}

static void vendor_images(void) {
  cl_image_desc desc = {.image_type = CL_MEM_OBJECT_IMAGE2D, .image_width = 4, .image_height = 4};
  clCreateImage(context, CL_MEM_COPY_HOST_PTR, &(cl_image_format){0x410E /* NV12 */, CL_UNORM_INT8}, &desc,
                numbers(1), &error);
  OK(error);
  desc.num_mip_levels = 2;
  clCreateImage(context, 0, &(cl_image_format){CL_RGBA, CL_FLOAT}, &desc, NULL, &error);
  OK(error);
  show_buffer(buffer_of(1));
}

static void unknown_extension(void) {
  show_buffer((cl_mem)look_up("clCreateBufferTEST")((size_t)context, (size_t)BYTES));
}

static void CL_CALLBACK negate(void* arguments) { (*(int**)arguments)[0] = -1; }

static void native_kernel(void) {
  cl_mem memory = buffer_of(1);
  const void* place = &memory;
  OK(clEnqueueNativeKernel(queue, negate, &memory, sizeof memory, 1, &memory, &place, 0, NULL, NULL));
  show_buffer(memory);
}

MAIN(SCENARIO(from_file), SCENARIO(explicit_lengths), SCENARIO(compiled_and_linked), SCENARIO(cached_binary),
     SCENARIO(spirv), SCENARIO(command_buffer), SCENARIO(unified_shared_memory), SCENARIO(pipes),
     SCENARIO(graphics_objects), SCENARIO(imported_memory), SCENARIO(vendor_images),
     SCENARIO(unknown_extension), SCENARIO(native_kernel))
