/* The steps that need OpenCL 2.1, or a driver that uses lent memory in place. */
#include "steps.h"

static void write_lent_memory(void) {
  const int i = pick(BUFFERS);
  await_all();
  if (w->lent[i]) fill(w->lent[i] + any_offset(), any_size());
  if (pick(2)) launch();
}

static void launch_clone(void) {
  const cl_kernel clone = clCloneKernel(w->mix, NULL);
  if (pick(2)) set_output(any_buffer());
  if (pick(2)) CHECK(clSetKernelArg(clone, 1, 8, fresh(8)));
  run_mix(clone);
  const int keeps_clone = pick(2);
  CHECK(clReleaseKernel(keeps_clone ? w->mix : clone));
  if (keeps_clone) w->mix = clone;
}

static cl_uint* any_allocation(void) { return pick(2) ? w->coarse : w->fine; }

static void follow_shared_pointer(void) {
  cl_uint* values = clSVMAlloc(context, CL_MEM_READ_WRITE, BYTES, 0);
  cl_uint** link = clSVMAlloc(context, CL_MEM_READ_WRITE, sizeof *link, 0);
  const cl_mem out = any_buffer();
  CHECK(clEnqueueSVMMemcpy(w->queue, CL_TRUE, values, fresh(BYTES), BYTES, CHAINED));
  CHECK(clEnqueueSVMMap(w->queue, CL_TRUE, CL_MAP_WRITE_INVALIDATE_REGION, link, sizeof *link, CHAINED));
  *link = values + pick(WORDS);
  CHECK(clEnqueueSVMUnmap(w->queue, link, CHAINED));
  CHECK(clSetKernelArg(w->follow, 0, sizeof out, &out));
  CHECK(clSetKernelArgSVMPointer(w->follow, 1, link));
  run_kernel(w->follow, 1);
  CHECK(clFinish(w->queue));
  clSVMFree(context, link);
  clSVMFree(context, values);
}

static void follow_lasting_pointer(void) {
  const cl_mem out = any_buffer();
  if (pick(2)) {
    await_all();
    *w->link = any_allocation() + pick(WORDS);
  }
  CHECK(clSetKernelArg(w->follow, 0, sizeof out, &out));
  CHECK(clSetKernelArgSVMPointer(w->follow, 1, w->link));
  run_kernel(w->follow, 1);
}

/* The second pointer is often just past the end. */
static void launch_on_span(void) {
  cl_uint* const block = any_allocation();
  CHECK(clSetKernelArgSVMPointer(w->span, 0, block + pick(WORDS / 2)));
  CHECK(clSetKernelArgSVMPointer(w->span, 1, block + WORDS - pick(2)));
  run_kernel(w->span, 1);
}

static void change_shared_memory(void) {
  char* const place = (char*)any_allocation() + any_offset();
  const size_t size = any_size();
  switch (pick(7)) {
    case 0:
      await_all();
      fill((char*)w->fine + any_offset(), size);
      break;
    case 1:
      CHECK(clEnqueueSVMMap(w->queue, CL_TRUE, CL_MAP_WRITE, place, size, CHAINED));
      CHECK(clEnqueueSVMUnmap(w->queue, fill(place, size), CHAINED));
      break;
    case 2:
      CHECK(clEnqueueSVMMemFill(w->queue, place, fresh(4), 4, size, CHAINED));
      break;
    case 3:
      CHECK(clEnqueueSVMMemcpy(w->queue, may_block(), place, w->arena + any_offset(), size, CHAINED));
      break;
    case 4:
      CHECK(clEnqueueSVMMemcpy(w->queue, may_block(), w->arena + any_offset(), place, size, CHAINED));
      break;
    case 5:
      CHECK(clEnqueueReadBuffer(w->queue, any_buffer(), may_block(), 0, size, (char*)w->fine + any_offset(),
                                CHAINED));
      break;
    default:
      CHECK(
          clEnqueueSVMMemcpy(w->queue, may_block(), w->coarse, (char*)w->fine + any_offset(), size, CHAINED));
  }
  if (pick(2)) return;
  CHECK(clEnqueueSVMMemcpy(w->queue, CL_FALSE, w->arena, any_allocation(), BYTES, CHAINED));
  CHECK(clEnqueueWriteBuffer(w->queue, any_buffer(), CL_FALSE, 0, BYTES, w->arena, CHAINED));
}

static cl_uint* allocate(cl_svm_mem_flags flags) {
  cl_uint* const block = clSVMAlloc(context, CL_MEM_READ_WRITE | flags, BYTES, 0);
  CHECK(clEnqueueSVMMemcpy(w->queue, CL_TRUE, block, fresh(BYTES), BYTES, CHAINED));
  return block;
}

static void make_shared_memory(void) {
  w->coarse = allocate(0);
  w->fine = allocate(CL_MEM_SVM_FINE_GRAIN_BUFFER);
  w->link = clSVMAlloc(context, CL_MEM_READ_WRITE | CL_MEM_SVM_FINE_GRAIN_BUFFER, sizeof *w->link, 0);
  *w->link = w->coarse;
  w->span = clCreateKernel(program, "span", NULL);
}
