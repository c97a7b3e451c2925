/* Stands for a test suite's worker: suite STEP... A step that is none of the words below begins the test of
   that name, as pytest does. */
#define _GNU_SOURCE
#include <errno.h>
#include <setjmp.h>
#include <signal.h>
#include <unistd.h>

#include "scenario.h"

static void launch_kernel(const char* source, const char* name) {
  cl_program program = program_of(source);
  OK(clBuildProgram(program, 0, NULL, "", NULL, NULL));
  cl_kernel kernel = clCreateKernel(program, name, NULL);
  cl_mem memory = buffer_of(1);
  OK(clSetKernelArg(kernel, 0, sizeof memory, &memory));
  launch(kernel, 1);
  clFinish(queue);
}

static void await_file(const char* name) {
  while (access(name, F_OK) != 0) usleep(10000);
}

/* Wine handles every fault. After one that the program does not, it leaves with _exit and the exception's
 * code. */
static sigjmp_buf recovery;
static void recover(int number) { siglongjmp(recovery, 1); }

static void handle_a_fault(void) {
  static int* volatile nowhere;
  signal(SIGSEGV, recover);
  if (!sigsetjmp(recovery, 1)) *nowhere = 1;
}

static void step(const char* word) {
  char text[1000];
  if (!strcmp(word, "pass")) {
    show_buffer(buffer_of(1));
  } else if (!strcmp(word, "bad-build")) {
    clBuildProgram(program_of("kernel void work(global int* x) { *x = missing; }"), 0, NULL, "", NULL, NULL);
  } else if (!strcmp(word, "refused")) {
    clCreateBuffer(context, 0, 0, NULL, NULL);
  } else if (!strcmp(word, "trigger")) {
    launch_kernel("kernel void trigger(global int* x) { x[get_global_id(0)] = 1; }", "trigger");
  } else if (!strcmp(word, "nan")) {
    launch_kernel("kernel void root(global float* x) { x[get_global_id(0)] = sqrt(x[0] - 1); }", "root");
  } else if (!strcmp(word, "overrun")) {
    launch_kernel("kernel void over(global int* x) { x[40000] = 1; }", "over");
  } else if (!strcmp(word, "copy")) {
    clEnqueueCopyBuffer(queue, buffer_of(1), buffer_of(2), 0, 0, 1234, 0, NULL, NULL);
  } else if (!strcmp(word, "fill")) {
    clEnqueueFillBuffer(queue, buffer_of(1), "", 1, 0, 4, 0, NULL, NULL);
  } else if (!strcmp(word, "ready")) {
    fclose(fopen("ready", "w"));
  } else if (!strcmp(word, "await")) {
    await_file("go");
  } else if (!strcmp(word, "unhandled-exception")) {
    handle_a_fault();
    _exit(5);
  } else if (!strcmp(word, "handled-exception")) {
    handle_a_fault();
    exit(5);
  } else if (!strcmp(word, "abort")) {
    abort();
  } else if (!strcmp(word, "give-up")) {
    exit(1);
  } else {
    snprintf(text, sizeof text, "%s (call)", word);
    setenv("PYTEST_CURRENT_TEST", text, 1);
  }
}

int main(int argc, char** argv) {
  if (getenv("WINE_LIBRARY") && dlopen(getenv("WINE_LIBRARY"), RTLD_NOW)) program_invocation_short_name = "";
  open_device();
  for (int i = 1; i < argc; i++) step(argv[i]);
  return 0;
}
