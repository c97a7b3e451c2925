/* The steps that OpenCL 1.2 is enough for. */
#include "world.h"

static void new_buffer(int i) {
  char* const host = fresh(BYTES);
  w->lent[i] = pick(3) ? NULL : host;
  w->buffers[i] =
      clCreateBuffer(context, w->lent[i] ? CL_MEM_USE_HOST_PTR : CL_MEM_COPY_HOST_PTR, BYTES, host, NULL);
}

static void set_output(cl_mem out) { CHECK(clSetKernelArg(w->mix, 0, sizeof out, &out)); }

static void replace_buffer(void) {
  const int i = pick(BUFFERS);
  const cl_mem old = w->buffers[i];
  fold(old, i);
  new_buffer(i);
  set_output(w->buffers[i]);
  CHECK(clReleaseMemObject(old));
}

static void transfer(void) {
  const size_t size = any_size(), offset = any_offset();
  if (pick(2))
    CHECK(clEnqueueWriteBuffer(w->queue, any_buffer(), may_block(), offset, size, fresh(size), CHAINED));
  else
    CHECK(clEnqueueReadBuffer(w->queue, any_buffer(), may_block(), offset, size, fresh(size), CHAINED));
}

static void transfer_rectangle(char* host, int writes) {
  const size_t origin[] = {4 * pick(3), pick(3), 0}, region[] = {4 + 4 * pick(4), 1 + pick(4), 1 + pick(2)};
  if (writes)
    CHECK(clEnqueueWriteBufferRect(w->queue, any_buffer(), may_block(), origin, origin, region, 32, 256, 40,
                                   400, host, CHAINED));
  else
    CHECK(clEnqueueReadBufferRect(w->queue, any_buffer(), may_block(), origin, origin, region, 32, 256, 40,
                                  400, host, CHAINED));
}

static void write_rectangle(void) { transfer_rectangle(fresh(BYTES), 1); }

static void fill_and_copy(void) {
  const unsigned from = pick(BUFFERS);
  const size_t pattern = 4u << pick(4);
  CHECK(clEnqueueFillBuffer(w->queue, w->buffers[from], fresh(pattern), pattern, 64, 128, CHAINED));
  CHECK(clEnqueueCopyBuffer(w->queue, w->buffers[from], w->buffers[(from + 1) % BUFFERS], 0, 4 * pick(64),
                            any_size(), CHAINED));
}

static void run_mix(cl_kernel kernel) {
  const size_t global = 8 * (1 + pick(8)), local = 8, offset = 1 + pick(8);
  CHECK(clEnqueueNDRangeKernel(w->queue, kernel, 1, &offset, &global, &local, CHAINED));
}

/* Some arguments stay as an earlier step has set them. */
static void launch(void) {
  if (pick(2)) set_output(any_buffer());
  if (pick(2)) CHECK(clSetKernelArg(w->mix, 1, 8, fresh(8)));
  if (pick(2)) CHECK(clSetKernelArg(w->mix, 2, 16, fresh(16)));
  run_mix(w->mix);
}

static void map_buffer(void) {
  const cl_mem buffer = any_buffer();
  const size_t size = any_size();
  const cl_map_flags flags = (cl_map_flags[]){CL_MAP_READ, CL_MAP_WRITE, CL_MAP_READ | CL_MAP_WRITE,
                                              CL_MAP_WRITE_INVALIDATE_REGION}[pick(4)];
  const cl_bool blocking = pick(2);
  char* mapped = clEnqueueMapBuffer(w->queue, buffer, blocking, flags, any_offset(), size, CHAINED, NULL);
  if (!blocking) await_all();
  if (flags != CL_MAP_READ) fill(mapped, flags == CL_MAP_WRITE_INVALIDATE_REGION ? size : size / 2);
  CHECK(clEnqueueUnmapMemObject(w->queue, buffer, mapped, CHAINED));
}

static void copy_image_out(void) {
  CHECK(clEnqueueCopyImageToBuffer(w->queue, w->image, any_buffer(), (size_t[]){0, 0, 0},
                                   (size_t[]){SIDE, SIDE, 1}, 0, CHAINED));
}

static void use_image(void) {
  const size_t origin[] = {pick(8), pick(8), 0}, region[] = {1 + pick(8), 1 + pick(8), 1};
  size_t pitch = 0;
  if (pick(2) || w->gated) {
    CHECK(clEnqueueWriteImage(w->queue, w->image, may_block(), origin, region, 48, 0, fresh(BYTES), CHAINED));
  } else {
    char* mapped = clEnqueueMapImage(w->queue, w->image, CL_TRUE, CL_MAP_WRITE, origin, region, &pitch, NULL,
                                     CHAINED, NULL);
    for (size_t row = 0; row < region[1]; row++) fill(mapped + row * pitch, 4 * region[0]);
    CHECK(clEnqueueUnmapMemObject(w->queue, w->image, mapped, CHAINED));
  }
  copy_image_out();
}

static cl_event close_gate(void) {
  const cl_event gate = clCreateUserEvent(context, NULL);
  CHECK(clEnqueueBarrierWithWaitList(w->queue, 2, (cl_event[]){gate, w->last}, &w->last));
  w->gated = 1;
  return gate;
}

static void open_gate(cl_event gate) {
  w->gated = 0;
  CHECK(clSetUserEventStatus(gate, CL_COMPLETE));
}

static void wait_behind_a_gate(void) {
  static void (*const steps[])(void) = {fill_and_copy, transfer, launch, use_image, write_rectangle};
  const cl_event gate = close_gate();
  for (int left = 1 + pick(3); left > 0; left--) steps[pick(sizeof steps / sizeof *steps)]();
  open_gate(gate);
  CHECK(clWaitForEvents(1, &w->last));
}

static void ask_too_much(void) {
  REFUSED(clEnqueueCopyBuffer(w->queue, w->buffers[0], w->buffers[1], 0, 0, 2 * BYTES, 0, NULL, NULL));
}

/* Reads into the arena and writes out of it, none of which the host waits for. */
static void overlap_transfers(void) {
  for (int left = 2 + pick(4); left > 0; left--) {
    char* const host = w->arena + any_offset();
    const size_t corner[] = {pick(8), pick(8), 0}, region[] = {1 + pick(8), 1 + pick(8), 1};
    switch (pick(8)) {
      case 0:
        transfer_rectangle(w->arena + 4 * pick(8), pick(2));
        break;
      case 1:
        CHECK(clEnqueueReadImage(w->queue, w->image, CL_FALSE, corner, region, 48, 0, host, CHAINED));
        break;
      case 2:
        CHECK(clEnqueueReadBuffer(w->queue, any_buffer(), CL_FALSE, 0, BYTES, w->arena, CHAINED));
        break;
      case 3:
      case 4:
        CHECK(clEnqueueReadBuffer(w->queue, any_buffer(), CL_FALSE, any_offset(), any_size(), host, CHAINED));
        break;
      default:
        CHECK(
            clEnqueueWriteBuffer(w->queue, any_buffer(), CL_FALSE, any_offset(), any_size(), host, CHAINED));
    }
    if (pick(3) == 0) change_queue();
  }
}

static void change_arena(void) {
  await_all();
  fill(w->arena + any_offset(), any_size());
}

/* The host fills a write's source after queueing it, and a later read goes to the same place. */
static void write_late(void) {
  const size_t size = any_size();
  char* const host = fresh(size);
  const cl_event gate = close_gate();
  CHECK(clEnqueueWriteBuffer(w->queue, any_buffer(), CL_FALSE, any_offset(), size, host, CHAINED));
  if (pick(2))
    CHECK(clEnqueueReadBuffer(w->queue, any_buffer(), CL_FALSE, any_offset(), size, host, CHAINED));
  if (pick(2))
    CHECK(clEnqueueWriteBuffer(w->queue, any_buffer(), CL_FALSE, any_offset(), size, host, CHAINED));
  fill(host, size);
  open_gate(gate);
}

static void use_sub_buffer(void) {
  const cl_buffer_region region = {pick(2) ? 512 : 128 * pick(4), 512};
  const cl_mem part = clCreateSubBuffer(any_buffer(), 0, CL_BUFFER_CREATE_TYPE_REGION, &region, NULL);
  const size_t size = any_size();
  if (pick(2)) CHECK(clEnqueueWriteBuffer(w->queue, part, may_block(), 0, size, fresh(size), CHAINED));
  set_output(part);
  run_mix(w->mix);
  if (pick(2)) CHECK(clEnqueueReadBuffer(w->queue, part, may_block(), 0, size, fresh(size), CHAINED));
  set_output(any_buffer());
  await_all();
  CHECK(clReleaseMemObject(part));
}

/* A mapping lasts for many steps, and transfers use it as their host memory. */
static void use_held_mapping(void) {
  if (!w->mapping) {
    w->mapping =
        clEnqueueMapBuffer(w->queue, w->held, CL_TRUE, CL_MAP_READ | CL_MAP_WRITE, 0, BYTES, CHAINED, NULL);
    fill(w->mapping + any_offset(), any_size());
  }
  if (pick(2))
    CHECK(clEnqueueReadBuffer(w->queue, any_buffer(), may_block(), 0, any_size(), w->mapping + any_offset(),
                              CHAINED));
  if (pick(2))
    CHECK(clEnqueueWriteBuffer(w->queue, any_buffer(), may_block(), 0, any_size(), w->mapping + any_offset(),
                               CHAINED));
  if (pick(2)) return;
  CHECK(clEnqueueUnmapMemObject(w->queue, w->held, w->mapping, CHAINED));
  w->mapping = NULL;
  fold(w->held, BUFFERS);
}

/* None of these may leave a mark. */
static void be_refused(void) {
  const cl_mem other = any_buffer();
  cl_event never;
  switch (pick(5)) {
    case 0:
      REFUSED(clSetKernelArg(w->mix, 0, 4, &other));
      return run_mix(w->mix);
    case 1:
      REFUSED(clEnqueueReadBuffer(w->queue, other, CL_FALSE, BYTES, any_size(), w->arena, 1, &w->last, NULL));
      return overlap_transfers();
    case 2:
      never = clCreateUserEvent(context, NULL);
      REFUSED(clEnqueueCopyBuffer(w->queue, w->buffers[0], w->buffers[1], 0, 0, 2 * BYTES, 1, &never, NULL));
      overlap_transfers();
      CHECK(clSetUserEventStatus(never, CL_COMPLETE));
      return;
    case 3:
      if (w->mapping) REFUSED(clEnqueueUnmapMemObject(w->queue, w->held, w->mapping, 1, NULL, NULL));
      return use_held_mapping();
    default:
      CHECK(clCreateBuffer(context, CL_MEM_USE_HOST_PTR | CL_MEM_COPY_HOST_PTR, 64, w->arena + BYTES, NULL) !=
            NULL);
  }
}

static void* open_from_afar(void* gate) {
  CHECK(clSetUserEventStatus(gate, CL_COMPLETE));
  return NULL;
}

/* This thread may be inside a blocking call when another lets the call's command start. */
static void be_woken(void) {
  pthread_t thread;
  const cl_event gate = close_gate();
  launch();
  w->gated = 0;
  CHECK(pthread_create(&thread, NULL, open_from_afar, gate));
  await_all();
  CHECK(pthread_join(thread, NULL));
}

static void CL_CALLBACK post(cl_event event, cl_int status, void* semaphore) { sem_post(semaphore); }

/* Only a callback tells the host that it may change the arena. */
static void hear_from_callback(void) {
  sem_t* const ended = malloc(sizeof *ended);
  sem_init(ended, 0, 0);
  CHECK(clEnqueueReadBuffer(w->queue, any_buffer(), CL_FALSE, 0, any_size(), w->arena, CHAINED));
  CHECK(clSetEventCallback(w->last, CL_COMPLETE, post, ended));
  flush();
  sem_wait(ended);
  fill(w->arena + any_offset(), any_size());
}
