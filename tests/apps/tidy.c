/* Releases all that it makes, unless it has an argument: a program in which LeakSanitizer finds nothing. */
#include "scenario.h"

int main(int argc, char** argv) {
  static int data[N];
  open_device();
  cl_mem memory = buffer(CL_MEM_COPY_HOST_PTR, data);
  show_buffer(memory);
  clReleaseMemObject(memory);
  clReleaseCommandQueue(queue);
  clReleaseContext(context);
  for (int i = 1; i < 100 * (argc - 1); i++) show(numbers(i), 1);
  return 0;
}
