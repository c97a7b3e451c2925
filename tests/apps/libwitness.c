/* A layer that shares no code with clrepro. It writes the bytes of each audit of random_calls to the file
   WITNESS, as a line that begins with the seed, in whichever program makes that read. */
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl_layer.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "random/audit.h"

static cl_icd_dispatch below, table;

static cl_int read_buffer(cl_command_queue queue, cl_mem buffer, cl_bool blocking, size_t offset, size_t size,
                          void* to, cl_uint waits, const cl_event* wait_list, cl_event* event) {
  const int is_audit = size == AUDIT_BYTES;
  const cl_int status = below.clEnqueueReadBuffer(queue, buffer, blocking || is_audit, offset, size, to,
                                                  waits, wait_list, event);
  const char* name = getenv("WITNESS");
  if (!is_audit || !name) return status;
  char digits[2 * AUDIT_BYTES + 1] = "";
  for (size_t i = 0; i < 2 * size; i++)
    digits[i] = "0123456789abcdef"[((unsigned char*)to)[i / 2] >> (i % 2 ? 0 : 4) & 15];
  FILE* file = fopen(name, "a");
  fprintf(file, "%u %s\n", *(cl_uint*)to, digits);
  fclose(file);
  return status;
}

/* rusticl 22.3 waits only for the commands since the last flush, so it needs one. */
static cl_int finish(cl_command_queue queue) {
  below.clEnqueueMarkerWithWaitList(queue, 0, NULL, NULL);
  return below.clFinish(queue);
}

cl_int clGetLayerInfo(cl_layer_info name, size_t room, void* value, size_t* size) {
  if (name != CL_LAYER_API_VERSION) return CL_INVALID_VALUE;
  if (value) *(cl_layer_api_version*)value = CL_LAYER_API_VERSION_100;
  if (size) *size = sizeof(cl_layer_api_version);
  return CL_SUCCESS;
}

cl_int clInitLayer(cl_uint entries, const cl_icd_dispatch* target, cl_uint* own_entries,
                   const cl_icd_dispatch** own) {
  *own_entries = entries < sizeof table / sizeof(void*) ? entries : sizeof table / sizeof(void*);
  memcpy(&below, target, *own_entries * sizeof(void*));
  table = below;
  table.clEnqueueReadBuffer = read_buffer;
  if (getenv("RUSTICL_ENABLE")) table.clFinish = finish;
  *own = &table;
  return CL_SUCCESS;
}
