/* Makes a valid but arbitrary sequence of OpenCL calls, the same for each seed.

     random_calls SEED STEPS [SEEDS portable|all [TRACE]]

   SEEDS programs, from SEED on, take their steps in turn, so a checkpoint falls in the middle of each. Each
   ends every few steps with an audit, which libwitness.c can write down. `portable` keeps to OpenCL 1.2.
   Without either word there are only steps whose replay makes the very same calls. With the name of a flight
   recorder's TRACE, noise is added that makes it take checkpoints. */
#include "random/shared_steps.h"

typedef void (*step)(void);
#define COUNT(array) (sizeof(array) / sizeof *(array))

static const step common[] = {replace_buffer, transfer,   transfer,  write_rectangle,    fill_and_copy,
                              launch,         map_buffer, use_image, wait_behind_a_gate, ask_too_much};
static const step plain[] = {follow_shared_pointer};
static const step portable[] = {overlap_transfers, overlap_transfers, change_arena, write_late,
                                use_sub_buffer,    use_held_mapping,  be_refused,   be_refused,
                                be_woken,          hear_from_callback};
static const step shared[] = {write_lent_memory,      launch_clone,   follow_shared_pointer,
                              follow_lasting_pointer, launch_on_span, change_shared_memory,
                              change_shared_memory};

static step steps[COUNT(common) + COUNT(portable) + COUNT(shared)];
static size_t step_count;
static struct world* worlds;
static int world_count;

static void offer(const step* more, size_t count) {
  memcpy(steps + step_count, more, count * sizeof *more);
  step_count += count;
}

static void build(int has_svm) {
  const char* sources[] = {
      "kernel void mix_in(global uint *out, ulong a, uint4 b, local uint *unused) {\n"
      "  out[get_global_id(0)] = out[get_global_id(0)] * 31 + (uint)(a ^ a >> 32) + b.x + b.w;\n"
      "}\n"
      "kernel void fold(global uint *ledger, global const uint *in, uint row) {\n"
      "  ledger += 1 + row * 256;\n"
      "  for (int i = 0; i < 256; i++) ledger[i] = ledger[i] * 33 + in[i];\n"
      "}\n",
      "kernel void follow(global uint *out, global ulong *link) { *out = *(global uint *)*link; }\n"
      "kernel void span(global uint *at, global uint *end) { for (; at != end; at++) *at = *at * 5 + 1; }\n"};
  cl_platform_id platform;
  CHECK(clGetPlatformIDs(1, &platform, NULL));
  CHECK(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL));
  context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
  program = clCreateProgramWithSource(context, has_svm ? 2 : 1, sources, NULL, NULL);
  CHECK(clBuildProgram(program, 1, &device, NULL, NULL, NULL));
}

static void make_world(unsigned seed, int has_svm, int has_all) {
  w->seed = seed;
  w->state = seed * 2654435761u;
  for (int i = 0; i < QUEUES; i++) {
    const int out_of_order = has_all && pick(4) == 0;
    w->queue = w->queues[i] = clCreateCommandQueue(
        context, device, out_of_order ? CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE : 0, NULL);
  }
  CHECK(clEnqueueMarkerWithWaitList(w->queue, 0, NULL, &w->last));
  for (int i = 0; i < BUFFERS; i++) new_buffer(i);
  cl_uint ledger[AUDIT_BYTES / 4] = {seed};
  w->ledger = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof ledger, ledger, NULL);
  w->held = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, BYTES, fresh(BYTES), NULL);
  w->image = clCreateImage(context, CL_MEM_COPY_HOST_PTR, &(cl_image_format){CL_RGBA, CL_UNORM_INT8},
                           &(cl_image_desc){.image_type = CL_MEM_OBJECT_IMAGE2D,
                                            .image_width = SIDE,
                                            .image_height = SIDE,
                                            .image_row_pitch = 80},
                           fresh(80 * SIDE), NULL);
  w->arena = fresh(2 * BYTES);

  w->mix = clCreateKernel(program, "mix_in", NULL);
  set_output(any_buffer());
  CHECK(clSetKernelArg(w->mix, 1, 8, fresh(8)));
  CHECK(clSetKernelArg(w->mix, 2, 16, fresh(16)));
  CHECK(clSetKernelArg(w->mix, 3, 64, NULL));
  w->fold = clCreateKernel(program, "fold", NULL);
  CHECK(clSetKernelArg(w->fold, 0, sizeof w->ledger, &w->ledger));
  if (has_svm) w->follow = clCreateKernel(program, "follow", NULL);
  if (has_all) make_shared_memory();
}

static void audit(void) {
  static char ledger[AUDIT_BYTES];
  for (int i = 0; i < BUFFERS; i++) fold(w->buffers[i], i);
  CHECK(clEnqueueReadBuffer(w->queue, w->ledger, CL_TRUE, 0, sizeof ledger, ledger, CHAINED));
}

static void take_step(struct world* world) {
  w = world;
  change_queue();
  steps[pick(step_count)]();
}

static void* step_every_other(void* first) {
  for (struct world* world = first; world < worlds + world_count; world += 2) take_step(world);
  return NULL;
}

static void add_ballast(void) {
  static unsigned noise[1 << 16];
  static cl_mem buffer;
  if (!buffer) buffer = clCreateBuffer(context, 0, sizeof noise, NULL, NULL);
  for (size_t i = 0; i < COUNT(noise); i++) noise[i] = (unsigned)mrand48();
  CHECK(clEnqueueWriteBuffer(worlds->queue, buffer, CL_TRUE, 0, sizeof noise, noise, 0, NULL, NULL));
}

/* Once the file has been replaced twice, it starts no earlier than now. */
static void await_checkpoint(const char* trace) {
  struct stat before, now;
  CHECK(stat(trace, &before));
  for (int replaced = 0; replaced < 2; before = now) {
    add_ballast();
    nanosleep(&(struct timespec){0, 2000000}, NULL);
    CHECK(stat(trace, &now));
    replaced += now.st_ino != before.st_ino;
  }
}

int main(int argc, char** argv) {
  const int is_plain = argc < 5, has_all = !is_plain && strcmp(argv[4], "all") == 0;
  offer(common, COUNT(common));
  is_plain ? offer(plain, COUNT(plain)) : offer(portable, COUNT(portable));
  if (has_all) offer(shared, COUNT(shared));
  build(is_plain || has_all);
  world_count = is_plain ? 1 : atoi(argv[3]);
  worlds = calloc(world_count, sizeof *worlds);
  for (w = worlds; w < worlds + world_count; w++)
    make_world(atoi(argv[1]) + (w - worlds), is_plain || has_all, has_all);

  for (int left = atoi(argv[2]) - 1; left >= 0; left--) {
    pthread_t second;
    const int on_two_threads = !is_plain && left % 4 == 1;
    if (on_two_threads) CHECK(pthread_create(&second, NULL, step_every_other, worlds + 1));
    step_every_other(worlds);
    on_two_threads ? (void)pthread_join(second, NULL) : (void)step_every_other(worlds + 1);
    if (argc > 5) left == atoi(argv[2]) / 2 ? await_checkpoint(argv[5]) : add_ballast();
    for (w = worlds; left % 6 == 0 && w < worlds + world_count; w++) audit();
  }
  for (w = worlds; w < worlds + world_count; w++)
    for (int i = 0; i < QUEUES; i++) CHECK(clFinish(w->queues[i]));
  return 0;
}
