/* Programs that fail at known lines. The tests find a line by the words in its comment. */
#include "scenario.h"

static const char* const wild_source = "kernel void work(global int* x, long at) { x[at] = 1; }";

static void secret_step(cl_kernel kernel, cl_long at) {
  const size_t one = 1;
  OK(clSetKernelArg(kernel, 1, sizeof at, &at));
  OK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &one, NULL, 0, NULL, NULL)); /* launches */
}

static void unrelated_work(void) { show_buffer(buffer_of(1)); }

static void wild_launch(void) {
  cl_kernel kernel = kernel_in(program_of(wild_source), "");
  cl_mem memory = buffer_of(0);
  unrelated_work();
  OK(clSetKernelArg(kernel, 0, sizeof memory, &memory));
  secret_step(kernel, 0);
  secret_step(kernel, 1L << 40); /* steps too far */
  OK(clFinish(queue));           /* waits for the launch */
}

static void refused(void) {
  cl_mem memory = buffer_of(0);
  OK(clEnqueueFillBuffer(queue, memory, &error, 3, 0, 3, 0, NULL, NULL)); /* is refused */
}

static void long_run(void) {
  cl_mem memory = buffer_of(0);
  static int noise[N];
  for (int round = 0; round < 200; round++) {
    for (int i = 0; i < N; i++) noise[i] = rand();
    OK(clEnqueueWriteBuffer(queue, memory, CL_TRUE, 0, BYTES, noise, 0, NULL, NULL));
  }
  refused();
}

static void never_set(void) {
  cl_event never = clCreateUserEvent(context, NULL);
  OK(clWaitForEvents(1, &never)); /* waits for ever */
}

static void wild_pointer(void) {
  clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, 64, (void*)8, NULL); /* passes a wild pointer */
}

static void own_crash(void) {
  volatile size_t size = 64;
  char* volatile nowhere = NULL;
  memset(nowhere, 1, size); /* crashes in the C library */
}

MAIN(SCENARIO(wild_launch), SCENARIO(refused), SCENARIO(long_run), SCENARIO(never_set),
     SCENARIO(wild_pointer), SCENARIO(own_crash))
