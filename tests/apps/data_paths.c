/* Every way that bytes get to a device and back. */
#include "scenario.h"

static void write_behind_read(void) {
  int* relay = numbers(1);
  cl_mem from = buffer_of(42), to = buffer(0, NULL);
  cl_event gate = clCreateUserEvent(context, NULL);
  OK(clEnqueueReadBuffer(queue, from, CL_FALSE, 0, BYTES, relay, 1, &gate, NULL));
  OK(clEnqueueWriteBuffer(queue, to, CL_FALSE, 0, BYTES, relay, 0, NULL, NULL));
  OK(clSetUserEventStatus(gate, CL_COMPLETE));
  show_buffer(to);
}

static void write_partly_behind_read(void) {
  int* relay = numbers(1);
  cl_mem from = buffer_of(42), to = buffer(0, NULL);
  run_on(tripler(), from);
  OK(clEnqueueReadBuffer(queue, from, CL_FALSE, 0, BYTES / 2, relay + 100, 0, NULL, NULL));
  OK(clEnqueueWriteBuffer(queue, to, CL_FALSE, 0, BYTES, relay, 0, NULL, NULL));
  show_buffer(to);
}

static void write_behind_user_event(void) {
  int* data = numbers(1);
  cl_mem to = buffer(0, NULL);
  cl_event gate = clCreateUserEvent(context, NULL);
  OK(clEnqueueWriteBuffer(queue, to, CL_FALSE, 0, BYTES, data, 1, &gate, NULL));
  fill(data, N, 42);
  OK(clSetUserEventStatus(gate, CL_COMPLETE));
  show_buffer(to);
}

static void unmap_behind_user_event(void) {
  cl_mem memory = buffer_of(1);
  cl_event gate = clCreateUserEvent(context, NULL);
  int* mapped = clEnqueueMapBuffer(queue, memory, CL_TRUE, CL_MAP_WRITE, 0, BYTES, 0, NULL, NULL, NULL);
  OK(clEnqueueUnmapMemObject(queue, memory, mapped, 1, &gate, NULL));
  fill(mapped, N, 42);
  OK(clSetUserEventStatus(gate, CL_COMPLETE));
  show_buffer(memory);
}

static void polled_read(void) {
  int* data = malloc(BYTES);
  cl_mem memory = buffer_of(5);
  cl_event read;
  run_on(tripler(), memory);
  OK(clEnqueueReadBuffer(queue, memory, CL_FALSE, 0, BYTES, data, 0, NULL, &read));
  OK(clFlush(queue));
  for (cl_int status = CL_QUEUED; status != CL_COMPLETE;)
    OK(clGetEventInfo(read, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status, &status, NULL));
  show(data, BYTES);
  memset(data, 0, BYTES);
  free(data);
  OK(clFinish(queue));
}

static void maps(void) {
  cl_mem memory = buffer_of(1);
  int* part = clEnqueueMapBuffer(queue, memory, CL_TRUE, CL_MAP_WRITE_INVALIDATE_REGION, 4000, 8000, 0, NULL,
                                 NULL, NULL);
  fill(part, 2000, 9);
  OK(clEnqueueUnmapMemObject(queue, memory, part, 0, NULL, NULL));
  run_on(tripler(), memory);
  int* small = clEnqueueMapBuffer(queue, memory, CL_FALSE, CL_MAP_READ, 0, 400, 0, NULL, NULL, NULL);
  int* large = clEnqueueMapBuffer(queue, memory, CL_TRUE, CL_MAP_READ, 0, BYTES, 0, NULL, NULL, NULL);
  show(large, BYTES);
  OK(clEnqueueUnmapMemObject(queue, memory, small, 0, NULL, NULL));
  OK(clEnqueueUnmapMemObject(queue, memory, large, 0, NULL, NULL));
  show_buffer(memory);
}

static void pinned_staging(void) {
  cl_mem pinned = buffer(CL_MEM_ALLOC_HOST_PTR, NULL), memory = buffer(0, NULL);
  int* staging =
      clEnqueueMapBuffer(queue, pinned, CL_TRUE, CL_MAP_READ | CL_MAP_WRITE, 0, BYTES, 0, NULL, NULL, NULL);
  OK(clEnqueueWriteBuffer(queue, memory, CL_FALSE, 0, BYTES, fill(staging, N, 3), 0, NULL, NULL));
  run_on(tripler(), memory);
  OK(clEnqueueReadBuffer(queue, memory, CL_FALSE, 0, BYTES, staging, 0, NULL, NULL));
  OK(clEnqueueUnmapMemObject(queue, pinned, staging, 0, NULL, NULL));
  show_buffer(pinned);
}

static void host_pointer_written_in_place(void) {
  int* data = numbers(1);
  cl_mem memory = buffer(CL_MEM_USE_HOST_PTR, data);
  cl_kernel kernel = tripler();
  for (int round = 0; round < 3; round++) {
    data[round * 17000] = 1000 + round;
    run_on(kernel, memory);
    show_buffer(memory);
  }
}

static void rectangles(void) {
  const size_t zero[3] = {0}, origin[3] = {8, 1, 1}, region[3] = {40, 5, 3};
  const size_t span = (1 + 2) * 1024 + (1 + 4) * 64 + 8 + 40;
  cl_mem memory = buffer_of(1);
  char* host = (char*)numbers(77) + BYTES - span;
  OK(clEnqueueWriteBufferRect(queue, memory, CL_TRUE, zero, origin, region, 128, 2048, 64, 1024, host, 0,
                              NULL, NULL));
  OK(clEnqueueReadBufferRect(queue, memory, CL_TRUE, origin, origin, region, 128, 2048, 64, 1024, host, 0,
                             NULL, NULL));
  show(host, span);
  show_buffer(memory);
}

static void sub_buffers_and_fills(void) {
  cl_uint alignment = 0;
  OK(clGetDeviceInfo(device, CL_DEVICE_MEM_BASE_ADDR_ALIGN, sizeof alignment, &alignment, NULL));
  const cl_buffer_region region = {alignment / 8, 4000};
  const int pattern[2] = {5, 6};
  cl_mem whole = buffer_of(1),
         part = clCreateSubBuffer(whole, 0, CL_BUFFER_CREATE_TYPE_REGION, &region, NULL);
  cl_kernel kernel = tripler();
  OK(clEnqueueFillBuffer(queue, part, pattern, sizeof pattern, 80, 800, 0, NULL, NULL));
  OK(clSetKernelArg(kernel, 0, sizeof part, &part));
  launch(kernel, 1000);
  show_buffer(whole);
}

static void images(void) {
  const cl_image_format format = {CL_RGBA, CL_UNSIGNED_INT8};
  const cl_image_desc shapes[] = {{CL_MEM_OBJECT_IMAGE1D, 50},
                                  {CL_MEM_OBJECT_IMAGE1D_ARRAY, 50, 0, 0, 3, 256, 256},
                                  {CL_MEM_OBJECT_IMAGE2D, 50, 7, 0, 0, 256},
                                  {CL_MEM_OBJECT_IMAGE2D_ARRAY, 50, 7, 0, 3, 256, 2048},
                                  {CL_MEM_OBJECT_IMAGE3D, 50, 7, 3, 0, 256, 2048}};
  const size_t regions[][3] = {{50, 1, 1}, {50, 3, 1}, {50, 7, 1}, {50, 7, 3}, {50, 7, 3}}, origin[3] = {0},
               corner[3] = {4, 1, 1};
  const cl_uint colour[4] = {1, 2, 3, 4};
  for (int i = 0; i < 5; i++) {
    static char back[BYTES];
    size_t row = 0, slice = 0;
    cl_mem image = clCreateImage(context, CL_MEM_COPY_HOST_PTR, &format, &shapes[i], numbers(i), &error);
    OK(error);
    OK(clEnqueueFillImage(queue, image, colour, origin, corner, 0, NULL, NULL));
    char* mapped = clEnqueueMapImage(queue, image, CL_TRUE, CL_MAP_READ | CL_MAP_WRITE, origin, regions[i],
                                     &row, &slice, 0, NULL, NULL, NULL);
    mapped[i >= 2 ? 6 * row + 199 : 199] = 99;
    OK(clEnqueueUnmapMemObject(queue, image, mapped, 0, NULL, NULL));
    OK(clEnqueueReadImage(queue, image, CL_TRUE, origin, regions[i], 0, 0, back, 0, NULL, NULL));
    show(back, 4 * regions[i][0] * regions[i][1] * regions[i][2]);
  }
}

static void never_written(void) {
  static int data[N];
  OK(clEnqueueReadBuffer(queue, buffer(CL_MEM_USE_HOST_PTR, numbers(2)), CL_TRUE, 0, BYTES, data, 0, NULL,
                         NULL));
  OK(clReleaseMemObject(buffer_of(8)));
  OK(clEnqueueReadBuffer(queue, buffer(0, NULL), CL_TRUE, 0, BYTES, data, 0, NULL, NULL));
  puts("garbage");
}

struct node {
  int* values;
  long step;
};
static const char* const follower =
    "struct node { global int* values; long step; };\n"
    "kernel void work(global struct node* n) { n->values[get_global_id(0)] += n->step; }";

static void coarse_svm(void) {
  struct node* node = clSVMAlloc(context, CL_MEM_READ_WRITE, sizeof *node, 0);
  int *values = clSVMAlloc(context, CL_MEM_READ_WRITE, BYTES, 0), *copy = numbers(0);
  cl_kernel kernel = kernel_in(program_of(follower), "");
  OK(clEnqueueSVMMemcpy(queue, CL_FALSE, values, numbers(4), BYTES, 0, NULL, NULL));
  OK(clEnqueueSVMMap(queue, CL_TRUE, CL_MAP_WRITE, node, sizeof *node, 0, NULL, NULL));
  *node = (struct node){values + 10, 5};
  OK(clEnqueueSVMUnmap(queue, node, 0, NULL, NULL));
  OK(clSetKernelArgSVMPointer(kernel, 0, node));
  clSetKernelExecInfo(kernel, CL_KERNEL_EXEC_INFO_SVM_PTRS, sizeof values, &values);
  launch(kernel, N - 10);
  OK(clEnqueueSVMMemcpy(queue, CL_TRUE, copy, values, BYTES, 0, NULL, NULL));
  OK(clEnqueueSVMMap(queue, CL_TRUE, CL_MAP_READ, node, sizeof *node, 0, NULL, NULL));
  OK(clEnqueueSVMUnmap(queue, node, 0, NULL, NULL));
  OK(clFinish(queue));
  show(copy, BYTES);
  clSVMFree(context, values);
  clSVMFree(context, node);
}

static void fine_svm(void) {
  const cl_svm_mem_flags flags = CL_MEM_READ_WRITE | CL_MEM_SVM_FINE_GRAIN_BUFFER;
  struct node* node = clSVMAlloc(context, flags, sizeof *node, 0);
  int* values = fill(clSVMAlloc(context, flags, BYTES, 0), N, 4);
  cl_kernel kernel = kernel_in(program_of(follower), "");
  OK(clSetKernelArgSVMPointer(kernel, 0, node));
  for (int round = 1; round <= 3; round++) {
    *node = (struct node){values + round, round};
    values[round * 9000] = 0;
    launch(kernel, N - 10);
    OK(clFinish(queue));
    show(values, BYTES);
  }
}

static void invalid_arguments(void) {
  static int data[N];
  cl_mem memory = buffer_of(1);
  cl_kernel kernel = tripler();
  const size_t items = 1;
  printf("%d\n", clEnqueueWriteBuffer(queue, memory, CL_TRUE, 0, (size_t)1 << 40, data, 0, NULL, NULL));
  printf("%d\n", clEnqueueWriteBuffer(queue, memory, CL_TRUE, BYTES, 64, (void*)16, 0, NULL, NULL));
  printf("%d\n", clEnqueueReadBuffer(queue, NULL, CL_TRUE, 0, 4, data, 0, NULL, NULL));
  printf("%d\n", clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &items, NULL, 3, NULL, NULL));
  printf("%d\n", clSetKernelArg(kernel, 7, (size_t)-1, data));
  clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, (size_t)1 << 50, data, &error);
  printf("%d\n", error);
  show_buffer(memory);
}

MAIN(SCENARIO(write_behind_read), SCENARIO(write_partly_behind_read), SCENARIO(write_behind_user_event),
     SCENARIO(unmap_behind_user_event), SCENARIO(polled_read), SCENARIO(maps), SCENARIO(pinned_staging),
     SCENARIO(host_pointer_written_in_place), SCENARIO(rectangles), SCENARIO(sub_buffers_and_fills),
     SCENARIO(images), SCENARIO(never_written), SCENARIO(coarse_svm), SCENARIO(fine_svm),
     SCENARIO(invalid_arguments))
