/* Programs with a known cause: a bug of their own, or none although they look as if they had one. */
#include <pthread.h>
#include <sys/mman.h>

#include "scenario.h"

#define ARG(kernel, index, value) OK(clSetKernelArg(kernel, index, sizeof(value), &(value)))

static cl_kernel kernel_of(const char* source) { return kernel_in(program_of(source), ""); }

static cl_mem holding(size_t size, void* contents) {
  cl_mem made = clCreateBuffer(context, contents ? CL_MEM_COPY_HOST_PTR : 0, size, contents, &error);
  OK(error);
  return made;
}

static void fetch(cl_mem memory, size_t size, void* into) {
  OK(clEnqueueReadBuffer(queue, memory, CL_TRUE, 0, size, into, 0, NULL, NULL));
}

/* Launches `work(first, second)` on two buffers of 64 words, and reads the second. */
static void run_pair(const char* source, void* first, void* second, size_t group) {
  cl_kernel kernel = kernel_of(source);
  cl_mem memories[] = {holding(256, first), holding(256, second)};
  ARG(kernel, 0, memories[0]);
  ARG(kernel, 1, memories[1]);
  OK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &(size_t){64}, &group, 0, NULL, NULL));
  int out[64];
  fetch(memories[1], sizeof out, out);
}

static void out_of_order(void) {
  queue = clCreateCommandQueue(context, device, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, &error);
  cl_mem memory = buffer_of(1);
  run_on(tripler(), memory);
  show_buffer(memory);
  OK(clFinish(queue));
}

static void two_queues(int ordered) {
  cl_command_queue second = clCreateCommandQueue(context, device, 0, &error);
  cl_mem memory = buffer_of(1);
  cl_event done;
  run_on(tripler(), memory);
  OK(clEnqueueMarkerWithWaitList(queue, 0, NULL, &done));
  OK(clFlush(queue));
  OK(clEnqueueReadBuffer(second, memory, CL_TRUE, 0, BYTES, numbers(0), ordered, ordered ? &done : NULL,
                         NULL));
  OK(clFinish(queue));
}
static void unordered_queues(void) { two_queues(0); }
static void ordered_queues(void) { two_queues(1); }

static void* set_other_buffer(void* kernel) {
  cl_mem other = buffer_of(2);
  ARG(kernel, 0, other);
  return NULL;
}

static void shared_kernel(void) {
  cl_kernel kernel = tripler();
  cl_mem own = buffer_of(1);
  pthread_t thread;
  ARG(kernel, 0, own);
  pthread_create(&thread, NULL, set_other_buffer, kernel);
  pthread_join(thread, NULL);
  launch(kernel, 64);
  show_buffer(own);
}

static void fused(void) {
  float values[64], squares[64];
  for (int i = 0; i < 64; i++) values[i] = 1000.1F + (float)i, squares[i] = values[i] * values[i];
  run_pair(
      "kernel void work(global float* a, global float* b) {\n"
      "  int i = get_global_id(0);\n  b[i] = a[i] * a[i] - b[i];\n}",
      values, squares, 16);
}

static void tickets(void) {
  run_pair(
      "int take(global int* counter) { return atomic_inc(counter); }\n"
      "kernel void work(global int* a, global int* b) {\n"
      "  int i = get_global_id(0);\n  if (i < 32) b[2 * i] = take(a), b[2 * i + 1] = take(a);\n}",
      numbers(0), numbers(0), 16);
}

/* Valid. rusticl 22.3 ends a loop after 65,535 turns, and then the second kernel writes before its buffer. */
static void count_and_put(int noisy_rounds) {
  int ones[4] = {1, 1, 1, 1}, out[4] = {0}, turns = 66000;
  cl_kernel count = kernel_of(
      "kernel void work(global const int* a, int n, global int* sum) {\n"
      "  int t = 0;\n  for (int i = 0; i < n; i++) t += a[i & 3];\n  *sum = t;\n}");
  cl_kernel put =
      kernel_of("kernel void work(global const int* sum, global int* out) { out[*sum - 66000] = 7; }");
  cl_mem in = holding(16, ones), sum = holding(4, out), result = holding(16, out);
  ARG(count, 0, in);
  ARG(count, 1, turns);
  ARG(count, 2, sum);
  ARG(put, 0, sum);
  ARG(put, 1, result);
  launch(count, 1);
  static int noise[4096];
  for (int round = 0; round < noisy_rounds; round++) {
    for (int i = 0; i < 4096; i++) noise[i] = rand();
    cl_mem ballast = holding(sizeof noise, noise);
    fetch(ballast, 4, noise);
    OK(clReleaseMemObject(ballast));
  }
  launch(put, 1);
  fetch(result, 16, out);
}
static void short_count(void) { count_and_put(0); }
/* A flight recorder forgets the first launch. */
static void old_short_count(void) { count_and_put(400); }

/* The kernel in $KERNEL gets one buffer for each of its first two arguments, and an image as a third. */
static void given_kernel(void) {
  cl_kernel kernel = kernel_of(getenv("KERNEL"));
  cl_mem memory = holding(256, numbers(0));
  const cl_image_format format = {CL_RGBA, CL_SIGNED_INT32};
  const cl_image_desc shape = {.image_type = CL_MEM_OBJECT_IMAGE2D, .image_width = 8, .image_height = 8};
  cl_mem image = clCreateImage(context, CL_MEM_COPY_HOST_PTR, &format, &shape, numbers(0), NULL);
  ARG(kernel, 0, memory);
  ARG(kernel, 1, memory);
  ARG(kernel, 2, image);
  OK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &(size_t){64}, &(size_t){8}, 0, NULL, NULL));
  int out[64];
  fetch(memory, sizeof out, out);
}

/* Valid on a driver that runs this kernel in groups of at most 32. */
static void sized_scratch(void) {
  cl_kernel kernel = kernel_of(
      "kernel void work(global int* a, local volatile int* scratch) {\n"
      "  scratch[get_local_id(0)] = 1;\n  a[get_global_id(0)] = scratch[get_local_id(0)];\n}");
  cl_mem memory = buffer_of(1);
  ARG(kernel, 0, memory);
  OK(clSetKernelArg(kernel, 1, 32 * sizeof(int), NULL));
  launch(kernel, 64);
  OK(clFinish(queue));
}

static void partition(void) {
  const cl_device_partition_property by_node[] = {CL_DEVICE_PARTITION_BY_AFFINITY_DOMAIN,
                                                  CL_DEVICE_AFFINITY_DOMAIN_NUMA, 0};
  cl_device_id parts[8];
  OK(clCreateSubDevices(device, by_node, 8, parts, NULL));
}

/* Valid, on a driver that has the function. */
static void unknown_setter(void) {
  cl_int (*set)(cl_kernel, cl_uint, void*) =
      clGetExtensionFunctionAddressForPlatform(platform, "clSetKernelArgDevicePointerEXT");
  cl_kernel kernel = tripler();
  OK(set(kernel, 0, clSVMAlloc(context, 0, BYTES, 0)));
  launch(kernel, 64);
  OK(clFinish(queue));
}

static void change_source(int rounds) {
  cl_kernel kernel = tripler();
  cl_mem memory = buffer_of(0);
  int* source = numbers(0);
  for (int round = 0; round < rounds; round++) {
    OK(clEnqueueWriteBuffer(queue, memory, CL_FALSE, 0, BYTES, source, 0, NULL, NULL));
    fill(source, N, round + 1);
    run_on(kernel, memory);
  }
  show_buffer(memory);
  exit(1);
}
static void reused_source(void) { change_source(3); }
static void changed_source(void) { change_source(1); }

static void unset_output(void) {
  run_pair(
      "kernel void work(global const int* in, global int* sum) {\n"
      "  int i = get_global_id(0);\n  sum[i] += in[i];\n}",
      numbers(1), NULL, 16);
  exit(1);
}

static void short_array(void) {
  cl_mem memory = holding(65536, numbers(1));
  void* pixels = malloc(16384);
  fetch(memory, 65536, pixels);
  free(pixels);
}

static void leak(void) {
  cl_kernel kernel = kernel_of("kernel void work(global int* x) { x[get_global_id(0)] = 1; }");
  for (int frame = 0, first; frame < 200; frame++) {
    cl_mem scratch = holding(32 << 20, NULL);
    ARG(kernel, 0, scratch);
    launch(kernel, 64);
    fetch(scratch, sizeof first, &first);
  }
}

static void load_too_much(void) {
  for (int table = 0; table < 200; table++) {
    OK(clEnqueueFillBuffer(queue, holding(32 << 20, NULL), &table, sizeof table, 0, 64, 0, NULL, NULL));
    OK(clFinish(queue));
  }
}

static void ignored_error(void) {
  cl_mem huge = clCreateBuffer(context, CL_MEM_ALLOC_HOST_PTR, (size_t)1 << 50, NULL, NULL);
  volatile int* keys = clEnqueueMapBuffer(queue, huge, CL_TRUE, CL_MAP_WRITE, 0, 4096, 0, NULL, NULL, NULL);
  printf("line %d\n", __LINE__ + 1);
  keys[0] = 1;
}

static void expected_error(void) {
  cl_mem closed = buffer(CL_MEM_HOST_READ_ONLY, NULL);
  if (clEnqueueWriteBuffer(queue, closed, CL_TRUE, 0, 16, numbers(0), 0, NULL, NULL) == CL_SUCCESS) exit(2);
  OK(clReleaseMemObject(closed));
  show_buffer(buffer_of(1));
  exit(1);
}

static void missing_barrier(void) {
  run_pair(
      "kernel void work(global const int* in, global int* out) {\n  local int tile[64];\n"
      "  int i = get_local_id(0);\n  tile[i] = in[i];\n  out[i] = tile[63 - i];\n}",
      numbers(1), numbers(0), 64);
  exit(1);
}

static void lockstep(void) {
  run_pair(
      "kernel void work(global const int* in, global int* out) {\n  volatile local int part[64];\n"
      "  int l = get_local_id(0);\n  part[l] = in[l];\n  for (int s = 32; s > 0; s /= 2) {\n"
      "    if (s >= 4) barrier(CLK_LOCAL_MEM_FENCE);\n    if (l < s) part[l] += part[l + s];\n  }\n"
      "  if (l == 0) out[0] = part[0];\n}",
      numbers(1), numbers(0), 64);
}

static void second_context(void) {
  run_pair("kernel void work(global int* a, global int* b) { b[get_global_id(0)] = a[70]; }", numbers(1),
           numbers(0), 16);
  clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
}

static void much_local_memory(void) {
  cl_kernel kernel =
      kernel_of("kernel void work(global int* x, local int* tile) { tile[0] = 1; x[0] = tile[0]; }");
  cl_mem memory = buffer_of(1);
  cl_ulong most = 0;
  OK(clGetDeviceInfo(device, CL_DEVICE_LOCAL_MEM_SIZE, sizeof most, &most, NULL));
  ARG(kernel, 0, memory);
  OK(clSetKernelArg(kernel, 1, most + 1024, NULL));
  launch(kernel, 1);
  show_buffer(memory);
}

static void odd_lent_memory(void) {
  cl_kernel kernel = kernel_of("kernel void work(global int4* x) { x[0].x = 1; }");
  cl_mem lent = clCreateBuffer(context, CL_MEM_USE_HOST_PTR, 64, numbers(0) + 1, &error);
  ARG(kernel, 0, lent);
  launch(kernel, 1);
  OK(clFinish(queue));
}

/* One index among two million valid ones is wild. */
static void needle(void) {
  enum { COUNT = 2 << 20 };
  static unsigned slots[COUNT];
  for (unsigned i = 0; i < COUNT; i++) slots[i] = i * 2654435761U % 1000;
  slots[COUNT / 7 * 5] = 0xf0000000U;
  cl_kernel kernel = kernel_of(
      "kernel void work(global int* out, global const uint* in) {\n"
      "  uint slot = in[get_global_id(0)];\n  out[slot] = 1;\n}");
  cl_mem out = holding(4096, NULL), in = holding(sizeof slots, slots);
  ARG(kernel, 0, out);
  ARG(kernel, 1, in);
  launch(kernel, COUNT);
  OK(clFinish(queue));
}

static void vector_cast(void) {
  run_pair(
      "kernel void work(global const float* a, global float4* out) {\n  int row = get_global_id(0) % 8;\n"
      "  float4 v = *(global const float4*)(a + row * 7);\n"
      "  if (get_global_id(0) < 8) out[row] = v * 2 + v.wzyx;\n}",
      numbers(1), numbers(0), 1);
}

static void padded_grid(void) {
  cl_kernel kernel = kernel_of("kernel void work(global int* y) {\n  y[get_global_id(0)] = -1;\n}");
  for (int round = 0, y[515]; round < 20; round++) {
    cl_mem memory = holding(sizeof y, NULL);
    ARG(kernel, 0, memory);
    launch(kernel, 768);
    fetch(memory, sizeof y, y);
    OK(clReleaseMemObject(memory));
  }
}

/* Valid. Without the release, every driver would have to refuse the second build. */
static void rebuild(void) {
  cl_program program = program_of("kernel void work(global int* x) { *x = 1; }");
  OK(clReleaseKernel(kernel_in(program, "")));
  OK(clBuildProgram(program, 0, NULL, "-DAGAIN", NULL, NULL));
}

/* Valid. Its kernel takes what a write gives it as indices. */
static void written_indices(void) {
  cl_kernel kernel = kernel_of(
      "kernel void work(global const int* slots, global int* out) {\n"
      "  out[slots[get_global_id(0)]] = 1;\n}");
  int slots[64];
  for (int i = 0; i < 64; i++) slots[i] = i + 64;
  cl_mem in = holding(sizeof slots, slots), out = holding(sizeof slots, slots);
  for (int i = 0; i < 64; i++) slots[i] = i;
  OK(clEnqueueWriteBuffer(queue, in, CL_TRUE, 0, sizeof slots, slots, 0, NULL, NULL));
  ARG(kernel, 0, in);
  ARG(kernel, 1, out);
  launch(kernel, 64);
  fetch(out, sizeof slots, slots);
}

/* Healthy. */
static void stored_in_parts(void) {
  cl_mem memory = buffer(0, NULL);
  const int three = 3;
  OK(clEnqueueFillBuffer(queue, memory, &three, sizeof three, 0, BYTES, 0, NULL, NULL));
  OK(clEnqueueWriteBuffer(queue, memory, CL_TRUE, 8, sizeof three, &three, 0, NULL, NULL));
  cl_kernel kernel = kernel_of("kernel void work(global int* x) { x[64 + get_global_id(0)] += x[x[0]]; }");
  ARG(kernel, 0, memory);
  launch(kernel, 64);
  show_buffer(memory);
}

/* Each work-item has an element of `out` to itself, until shrinking makes that index a constant. */
static void reversed_tile(void) {
  run_pair(
      "kernel void work(global int* in, global int* out) {\n  local int tile[16];\n  int l = "
      "get_local_id(0);\n"
      "  tile[l] = in[get_global_id(0)];\n  out[get_global_id(0)] = tile[15 - l];\n}",
      numbers(1), NULL, 16);
}

static void null_buffer(void) {
  cl_kernel kernel = kernel_of("kernel void work(global float* x) {\n  x[get_global_id(0)] /= 3;\n}");
  OK(clSetKernelArg(kernel, 0, sizeof(cl_mem), NULL));
  launch(kernel, 4);
  OK(clFinish(queue));
}

static void pass_for_second(const char* source, size_t size, const void* value) {
  cl_kernel kernel = kernel_of(source);
  cl_mem memory = buffer_of(1);
  ARG(kernel, 0, memory);
  OK(clSetKernelArg(kernel, 1, size, value));
  launch(kernel, 64);
  show_buffer(memory);
}
static void narrow_argument(void) {
  pass_for_second("kernel void work(global int* x, long n) { x[0] = n; }", sizeof(int), &(int){1});
}
static void array_for_buffer(void) {
  static int table[1024];
  pass_for_second("kernel void work(global int* x, global int* table) { x[0] = table[0]; }", sizeof(int*),
                  &(int*){table});
}

static void buffer_for_image(void) {
  pass_for_second(
      "kernel void work(global int* x, read_only image2d_t m) { x[0] = read_imagei(m, (int2)0).x; }",
      sizeof(cl_mem), &(cl_mem){buffer_of(2)});
}

static void program_for_kernel(void) {
  cl_mem memory = buffer_of(1);
  ARG((cl_kernel)program_of("kernel void work(global int* x) { x[0] = 1; }"), 0, memory);
}

static void foreign_argument(void) {
  cl_context other = clCreateContext(NULL, 1, &device, NULL, NULL, &error);
  run_on(tripler(), clCreateBuffer(other, CL_MEM_COPY_HOST_PTR, BYTES, numbers(1), &error));
  OK(clFinish(queue));
}

static void bytes_for_binaries(void) {
  static char binary[1 << 20];
  memset(binary, 0x55, sizeof binary);
  cl_program program = program_of("kernel void work() {}");
  kernel_in(program, "");
  OK(clGetProgramInfo(program, CL_PROGRAM_BINARIES, sizeof binary, binary, NULL));
}

static void overlong_source(void) {
  const char* source = "kernel void work() {}";
  clCreateProgramWithSource(context, 1, &source, &(size_t){1 << 30}, &error);
  OK(error);
}

static void heap_damage_after_error(void) {
  clCreateBuffer(context, 0, 0, NULL, &error);
  char* volatile block = calloc(1, 64);
  block += 16;
  free(block); /* NOLINT(clang-analyzer-unix.Malloc) */
}

static void freed_lent_memory(void) {
  enum { size = 4 << 20 };
  cl_kernel kernel = kernel_of("kernel void work(global int* x) { x[get_global_id(0)] += 1; }");
  void* lent = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  cl_mem memory = clCreateBuffer(context, CL_MEM_USE_HOST_PTR, size, lent, &error);
  munmap(lent, size);
  ARG(kernel, 0, memory);
  launch(kernel, size / sizeof(int));
  OK(clFinish(queue));
}

static void unset_output_in_else(void) {
  run_pair(
      "kernel void work(global const int* in, global int* sum) {\n  int i = get_global_id(0);\n"
      "#ifdef DOWN\n  sum[i] -= in[i];\n#else\n  sum[i] += in[i];\n#endif\n}",
      numbers(1), NULL, 16);
}

MAIN(SCENARIO(buffer_for_image), SCENARIO(program_for_kernel), SCENARIO(foreign_argument),
     SCENARIO(bytes_for_binaries), SCENARIO(overlong_source), SCENARIO(heap_damage_after_error),
     SCENARIO(narrow_argument), SCENARIO(array_for_buffer), SCENARIO(freed_lent_memory),
     SCENARIO(unset_output_in_else), SCENARIO(reversed_tile), SCENARIO(null_buffer),
     SCENARIO(stored_in_parts), SCENARIO(out_of_order), SCENARIO(unordered_queues), SCENARIO(ordered_queues),
     SCENARIO(shared_kernel), SCENARIO(fused), SCENARIO(tickets), SCENARIO(short_count), SCENARIO(partition),
     SCENARIO(unknown_setter), SCENARIO(reused_source), SCENARIO(changed_source), SCENARIO(unset_output),
     SCENARIO(short_array), SCENARIO(leak), SCENARIO(ignored_error), SCENARIO(expected_error),
     SCENARIO(missing_barrier), SCENARIO(lockstep), SCENARIO(second_context), SCENARIO(much_local_memory),
     SCENARIO(odd_lent_memory), SCENARIO(needle), SCENARIO(vector_cast), SCENARIO(padded_grid),
     SCENARIO(rebuild), SCENARIO(written_indices), SCENARIO(old_short_count), SCENARIO(given_kernel),
     SCENARIO(sized_scratch), SCENARIO(load_too_much))
