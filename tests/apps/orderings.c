/* Threads, queues, callbacks, and what an application may do to its own process. */
#include "scenario.h"
/* after scenario.h, which picks the features */
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

static sem_t done;
static cl_mem shared;

static void* set_later(void* event) {
  usleep(100000);
  OK(clSetUserEventStatus(event, CL_COMPLETE));
  return NULL;
}

static void woken_by_another_thread(void) {
  static int data[N];
  pthread_t thread;
  cl_event gate = clCreateUserEvent(context, NULL);
  cl_mem memory = buffer_of(3);
  pthread_create(&thread, NULL, set_later, gate);
  OK(clEnqueueReadBuffer(queue, memory, CL_TRUE, 0, BYTES, data, 1, &gate, NULL));
  pthread_join(thread, NULL);
  show(data, BYTES);
}

static void CL_CALLBACK open_gate(cl_event event, cl_int status, void* gate) {
  OK(clReleaseEvent(event));
  OK(clSetUserEventStatus(gate, CL_COMPLETE));
}

static void calls_in_callbacks(void) {
  cl_kernel kernel = tripler();
  cl_mem memory = buffer_of(3);
  for (int round = 0; round < 20; round++) {
    cl_event marker, gate = clCreateUserEvent(context, NULL);
    run_on(kernel, memory);
    OK(clEnqueueMarkerWithWaitList(queue, 0, NULL, &marker));
    OK(clEnqueueBarrierWithWaitList(queue, 1, &gate, NULL));
    OK(clRetainEvent(marker));
    OK(clSetEventCallback(marker, CL_COMPLETE, open_gate, gate));
    show_buffer(memory);
  }
}

static void CL_CALLBACK use_result(cl_event event, cl_int status, void* data) {
  show(data, BYTES);
  memset(data, 0, BYTES);
  sem_post(&done);
}

static void read_revealed_by_callback(void) {
  int* data = numbers(0);
  cl_event read;
  OK(clEnqueueReadBuffer(queue, buffer_of(3), CL_FALSE, 0, BYTES, data, 0, NULL, &read));
  OK(clSetEventCallback(read, CL_COMPLETE, use_result, data));
  OK(clFlush(queue));
  sem_wait(&done);
  OK(clFinish(queue));
}

static void out_of_order_queue(void) {
  static int data[N];
  cl_event written, copied, read;
  cl_command_queue loose =
      clCreateCommandQueue(context, device, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, NULL);
  cl_mem first = buffer(0, NULL), second = buffer(0, NULL);
  OK(clEnqueueWriteBuffer(loose, first, CL_FALSE, 0, BYTES, numbers(6), 0, NULL, &written));
  OK(clFlush(loose));
  OK(clEnqueueCopyBuffer(queue, first, second, 0, 0, BYTES, 1, &written, &copied));
  OK(clFlush(queue));
  OK(clEnqueueReadBuffer(loose, second, CL_FALSE, 0, BYTES, data, 1, &copied, &read));
  OK(clWaitForEvents(1, &read));
  show(data, BYTES);
}

static void* round_trips(void* result) {
  int data[256];
  cl_command_queue own = clCreateCommandQueue(context, device, 0, NULL);
  cl_mem memory = clCreateBuffer(context, 0, sizeof data, NULL, NULL);
  for (int round = 0; round < 10; round++) {
    OK(clEnqueueWriteBuffer(own, memory, CL_TRUE, 0, sizeof data, fill(data, 256, *(int*)result), 0, NULL,
                            NULL));
    OK(clEnqueueReadBuffer(own, memory, CL_TRUE, 0, sizeof data, data, 0, NULL, NULL));
    *(int*)result = data[9];
  }
  OK(clReleaseMemObject(memory));
  OK(clReleaseCommandQueue(own));
  return NULL;
}

static void many_threads(void) {
  pthread_t threads[64];
  int results[64];
  fill(results, 64, 0);
  for (int i = 0; i < 64; i++) pthread_create(&threads[i], NULL, round_trips, &results[i]);
  for (int i = 0; i < 64; i++) pthread_join(threads[i], NULL);
  show(results, sizeof results);
}

static void show_shared(void) { show_buffer(shared); }

static void calls_at_exit(void) {
  shared = buffer_of(2);
  atexit(show_shared);
}

static void closed_descriptors(void) {
  cl_mem memory = buffer_of(2);
  closefrom(3);
  show_buffer(memory);
}

static void forks(void) {
  cl_mem memory = buffer_of(2);
  if (fork() == 0) _exit(5);
  int status = 0;
  for (int children = 1; wait(&status) > 0; children++)
    printf("child %d: %d\n", children, WEXITSTATUS(status));
  show_buffer(memory);
}

/* Enough data to fill the ring several times. */
static void upload_much(void) {
  int* data = numbers(0);
  cl_mem memory = buffer(0, NULL);
  for (unsigned round = 0, noise = 1; round < 200; round++) {
    for (int i = 0; i < N; i++) data[i] = (int)(noise = noise * 1664525 + 1013904223);
    OK(clEnqueueWriteBuffer(queue, memory, CL_TRUE, 0, BYTES, data, 0, NULL, NULL));
  }
  show_buffer(memory);
}

static long number_behind(const char* file, const char* format) {
  char line[512];
  long number = 0;
  FILE* stream = fopen(file, "r");
  while (fgets(line, sizeof line, stream) && sscanf(line, format, &number) != 1) {
  }
  fclose(stream);
  return number;
}

static void kills_its_recorder(void) {
  char status[64];
  show_buffer(buffer_of(1));
  snprintf(status, sizeof status, "/proc/%ld/status", number_behind("/proc/self/status", "TracerPid: %ld"));
  if (strcmp(status, "/proc/0/status") != 0) kill((pid_t)number_behind(status, "Tgid: %ld"), SIGKILL);
  upload_much();
}

static void scribbles_on_shared_memory(void) {
  char line[512];
  unsigned long begin = 0, end = 0;
  show_buffer(buffer_of(1));
  usleep(200000);
  FILE* maps = fopen("/proc/self/maps", "r");
  while (fgets(line, sizeof line, maps))
    if (strstr(line, "/SYSV") && sscanf(line, "%lx-%lx", &begin, &end) == 2)
      memset((void*)begin, 0xAB, end - begin);
  fclose(maps);
  upload_much();
}

static void exits_abruptly(void) {
  show_buffer(buffer_of(1));
  _exit(9);
}

static void crashes_by_itself(void) {
  show_buffer(buffer_of(1));
  abort();
}

static void gives_up_on_an_error(void) {
  cl_kernel kernel = tripler();
  const size_t items = 10, group = 3;
  clCreateBuffer(context, 0, 0, NULL, NULL); /* an error that it lives with */
  run_on(kernel, buffer_of(1));
  OK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &items, &group, 0, NULL, NULL));
}

static void gives_up_on_a_build(void) {
  cl_program program = program_of("kernel void work(void) { missing = 1; }");
  clBuildProgram(program, 0, NULL, "", NULL, NULL);
  clCreateKernel(program, "work", &error);
  OK(error);
}

/* Sets its argument once, and goes on until the file "stop" appears. */
static void runs_until_stopped(void) {
  cl_kernel kernel = tripler();
  cl_mem memory = buffer_of(1);
  OK(clSetKernelArg(kernel, 0, sizeof memory, &memory));
  fclose(fopen("running", "w"));
  while (access("stop", F_OK) != 0) {
    int first[2];
    launch(kernel, N);
    OK(clEnqueueReadBuffer(queue, memory, CL_TRUE, 0, sizeof first, first, 0, NULL, NULL));
    if (first[1] != first[0] * 8) exit(4);
    usleep(2000);
  }
}

MAIN(SCENARIO(woken_by_another_thread), SCENARIO(calls_in_callbacks), SCENARIO(read_revealed_by_callback),
     SCENARIO(out_of_order_queue), SCENARIO(many_threads), SCENARIO(calls_at_exit),
     SCENARIO(closed_descriptors), SCENARIO(forks), SCENARIO(upload_much), SCENARIO(kills_its_recorder),
     SCENARIO(scribbles_on_shared_memory), SCENARIO(exits_abruptly), SCENARIO(crashes_by_itself),
     SCENARIO(gives_up_on_an_error), SCENARIO(gives_up_on_a_build), SCENARIO(runs_until_stopped))
