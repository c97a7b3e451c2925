/* Work that is dear to record or to shrink, for bench/ and the tests.

     costs host|svm MIB          200 tiny launches on one large block that the driver uses in place
     costs rewritten MIB         200 launches that each write all of such a block
     costs many-host|many-svm N  one tiny launch on each of N small blocks
     costs needle MIB            a crash on the one wild index among that many mebibytes of valid ones
     costs fills N               N fills with other patterns, each waited for
     costs churn N               N rounds that each make, write, read and release a buffer
     costs computed MIB          a crash on the last of that many mebibytes of noise, which a kernel computes
 */
#include "scenario.h"

static cl_kernel kernel_of(const char* source) { return kernel_in(program_of(source), ""); }

static cl_mem sized(cl_mem_flags flags, size_t size, void* host) {
  cl_mem made = clCreateBuffer(context, flags, size, host, &error);
  OK(error);
  return made;
}

static void give(cl_kernel kernel, cl_uint index, cl_mem memory) {
  OK(clSetKernelArg(kernel, index, sizeof memory, &memory));
}

static void in_place(const char* mode, size_t count) {
  const int many = strstr(mode, "many") != NULL;
  const size_t size = many ? 256 : count << 20;
  cl_kernel kernel = kernel_of("kernel void work(global int* x) { x[get_global_id(0)] += 1; }");
  for (size_t i = 0; i < (many ? count : 200); i++) {
    if ((many || i == 0) && strstr(mode, "svm"))
      OK(clSetKernelArgSVMPointer(kernel, 0, clSVMAlloc(context, 0, size, 0)));
    else if (many || i == 0)
      give(kernel, 0, sized(CL_MEM_USE_HOST_PTR, size, memset(aligned_alloc(256, size), 1, size)));
    launch(kernel, strcmp(mode, "rewritten") == 0 ? size / sizeof(int) : 1);
    OK(clFinish(queue));
  }
}

static void needle(size_t count) {
  cl_uint* slots = malloc(count * sizeof *slots);
  for (size_t i = 0; i < count; i++) slots[i] = (cl_uint)(i * 6364136223846793005U >> 40) % 1000;
  slots[count / 7 * 5] = 0xf0000000;
  cl_kernel kernel = kernel_of(
      "kernel void work(global int* out, global const uint* slots) {\n  out[slots[get_global_id(0)]] = "
      "1;\n}");
  give(kernel, 0, sized(0, 4096, NULL));
  give(kernel, 1, sized(CL_MEM_COPY_HOST_PTR, count * sizeof *slots, slots));
  free(slots);
  launch(kernel, count);
}

static void fills(size_t count) {
  cl_mem memory = sized(0, 64, NULL);
  for (cl_uint i = 0; i < count; i++) {
    OK(clEnqueueFillBuffer(queue, memory, &i, sizeof i, 0, 64, 0, NULL, NULL));
    OK(clFinish(queue));
  }
}

static void churn(size_t count) {
  int* data = numbers(1);
  cl_mem sum = buffer_of(0);
  cl_kernel add = kernel_of("kernel void work(global int* sum, global const int* more) { *sum += more[9]; }");
  for (size_t i = 0; i < count; i++) {
    cl_mem more = buffer(0, NULL);
    cl_event written;
    OK(clEnqueueWriteBuffer(queue, more, CL_FALSE, 0, BYTES, data, 0, NULL, &written));
    give(add, 0, sum);
    give(add, 1, more);
    launch(add, 1);
    OK(clWaitForEvents(1, &written));
    OK(clReleaseEvent(written));
    OK(clReleaseMemObject(more));
  }
  show_buffer(sum);
}

static void computed(size_t count) {
  cl_mem noise = sized(0, count * sizeof(cl_uint), NULL);
  cl_kernel make = kernel_of(
      "kernel void work(global uint* x) {\n  uint h = get_global_id(0) * 2654435761u;\n"
      "  h = (h ^ h >> 15) * 2246822519u;\n  x[get_global_id(0)] = h ^ h >> 13 | 1u << 30;\n}");
  cl_kernel use = kernel_of("kernel void work(global uint* x, uint last) { x[x[last]] = 0; }");
  const cl_uint last = count - 1;
  give(make, 0, noise);
  launch(make, count);
  give(use, 0, noise);
  OK(clSetKernelArg(use, 1, sizeof last, &last));
  launch(use, 1);
}

int main(int argc, char** argv) {
  if (argc != 3) return 2;
  const size_t count = strtoul(argv[2], NULL, 10);
  open_device();
  if (strcmp(argv[1], "needle") == 0)
    needle(count << 18);
  else if (strcmp(argv[1], "fills") == 0)
    fills(count);
  else if (strcmp(argv[1], "churn") == 0)
    churn(count);
  else if (strcmp(argv[1], "computed") == 0)
    computed(count << 18);
  else
    in_place(argv[1], count);
  OK(clFinish(queue));
  return 0;
}
