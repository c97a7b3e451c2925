/* Bugs that come after healthy work of real size: three frames of 640 x 480 through three kernels. */
#include "scenario.h"

#define ARG(kernel, index, value) OK(clSetKernelArg(kernel, index, sizeof(value), &(value)))
#define NEAREST \
  "constant sampler_t s = CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_CLAMP | CLK_FILTER_NEAREST;\n"

enum { WIDTH = 640, HEIGHT = 480, PIXELS = WIDTH * HEIGHT, FRAME = PIXELS * sizeof(cl_uint) };
static cl_uint levels[PIXELS]; /* the last frame, from 0 to 255 */

static cl_kernel kernel_of(const char* source) { return kernel_in(program_of(source), ""); }

static cl_mem holding(size_t size, void* contents) {
  cl_mem made = clCreateBuffer(context, contents ? CL_MEM_COPY_HOST_PTR : 0, size, contents, &error);
  OK(error);
  return made;
}

static cl_mem image_of(cl_channel_order order, cl_channel_type type, size_t width, size_t height,
                       void* contents) {
  const cl_image_format format = {order, type};
  const cl_image_desc shape = {CL_MEM_OBJECT_IMAGE2D, width, height};
  cl_mem made =
      clCreateImage(context, contents ? CL_MEM_COPY_HOST_PTR : 0, &format, &shape, contents, &error);
  OK(error);
  return made;
}

static void show_frame(cl_mem memory) {
  static cl_uint frame[PIXELS];
  OK(clEnqueueReadBuffer(queue, memory, CL_TRUE, 0, FRAME, frame, 0, NULL, NULL));
  show(frame, FRAME);
}

static cl_mem healthy_frames(void) {
  cl_kernel widen = kernel_of(
      "kernel void work(global const uchar* raw, global uint* to) {\n"
      "  to[get_global_id(0)] = 4 * raw[get_global_id(0)];\n}");
  cl_kernel smooth = kernel_of(
      "kernel void work(global const uint* from, global uint* to) {\n"
      "  int i = get_global_id(0), last = get_global_size(0) - 1;\n"
      "  to[i] = (from[max(i - 1, 0)] + 2 * from[i] + from[min(i + 1, last)]) / 4;\n}");
  cl_kernel narrow = kernel_of("kernel void work(global uint* level) {\n  level[get_global_id(0)] /= 4;\n}");
  static unsigned char raw[PIXELS];
  cl_mem in = holding(PIXELS, NULL), wide = holding(FRAME, NULL), out = holding(FRAME, NULL);
  for (unsigned frame = 0; frame < 3; frame++) {
    for (unsigned i = 0; i < PIXELS; i++) raw[i] = i / 3 == 70000 ? 255 : (i * 7 + frame) % 200;
    OK(clEnqueueWriteBuffer(queue, in, CL_TRUE, 0, PIXELS, raw, 0, NULL, NULL));
    ARG(widen, 0, in);
    ARG(widen, 1, wide);
    launch(widen, PIXELS);
    ARG(smooth, 0, wide);
    ARG(smooth, 1, out);
    launch(smooth, PIXELS);
    ARG(narrow, 0, out);
    launch(narrow, PIXELS);
    OK(clEnqueueReadBuffer(queue, out, CL_TRUE, 0, FRAME, levels, 0, NULL, NULL));
  }
  return out;
}

/* Runs `work(in, out, third)` on a frame, in groups of 64. */
static void filter(const char* source, cl_mem in, size_t size, const void* third) {
  cl_kernel kernel = kernel_of(source);
  cl_mem out = holding(FRAME, NULL);
  ARG(kernel, 0, in);
  ARG(kernel, 1, out);
  if (third) OK(clSetKernelArg(kernel, 2, size, third));
  OK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &(size_t){PIXELS}, &(size_t){64}, 0, NULL, NULL));
  show_frame(out);
}

static const char* const curve_source =
    "kernel void work(global const uint* in, global uint* out, global const uint* curve) {\n"
    "  size_t i = get_global_id(0);\n"
    "  out[i] = curve[clamp((int)in[i], 0, 252)];\n}";

static void healthy(void) {
  cl_mem in = healthy_frames(), curve = holding(1024, levels);
  filter(curve_source, in, sizeof curve, &curve);
}

static void short_curve(void) {
  cl_mem in = healthy_frames(), curve = holding(252 * sizeof(cl_uint), levels);
  filter(curve_source, in, sizeof curve, &curve);
}

static void uploaded_index(void) {
  healthy_frames();
  levels[1234] = 1U << 30;
  cl_mem staged = holding(FRAME, levels), in = holding(FRAME, NULL);
  OK(clEnqueueCopyBuffer(queue, staged, in, 0, 0, FRAME, 0, NULL, NULL));
  filter(
      "kernel void work(global const uint* in, global uint* out) {\n  out[get_global_id(0)] = "
      "in[in[get_global_id(0)]];\n}",
      in, 0, NULL);
}

/* Valid, unless the first kernel leaves some of the host's marks. */
static void replaced_marks(void) {
  memset(levels, 0xff, sizeof levels);
  cl_mem marks = holding(FRAME, levels);
  cl_kernel clear = kernel_of("kernel void work(global int* marks) { marks[get_global_id(0)] = 0; }");
  ARG(clear, 0, marks);
  launch(clear, PIXELS);
  filter(
      "kernel void work(global const int* in, global int* out) { out[get_global_id(0)] = in[in[307199 - "
      "get_global_id(0)]]; }",
      marks, 0, NULL);
}

static void released_curve(void) {
  cl_mem in = healthy_frames(), curve = holding(1024, levels);
  cl_kernel kernel = kernel_of(curve_source);
  ARG(kernel, 0, in);
  ARG(kernel, 1, in);
  ARG(kernel, 2, curve);
  OK(clReleaseMemObject(curve));
  launch(kernel, PIXELS);
  show_frame(in);
}

static void no_wait(void) {
  filter(
      "kernel void work(global const uint* in, global uint* out) {\n  local uint tile[64];\n"
      "  async_work_group_copy(tile, in + 64 * get_group_id(0), 64, 0);\n"
      "  out[get_global_id(0)] = tile[63 - get_local_id(0)];\n}",
      healthy_frames(), 0, NULL);
}

static void no_barrier(void) {
  filter(
      "kernel void work(global const uint* in, global uint* out) {\n  local uint tile[64];\n"
      "  tile[get_local_id(0)] = in[get_global_id(0)];\n"
      "  out[get_global_id(0)] = tile[63 - get_local_id(0)];\n}",
      healthy_frames(), 0, NULL);
}

static void unwritten_row(const char* source) {
  cl_mem frame = healthy_frames(), part = holding(FRAME, NULL);
  cl_kernel most = kernel_of(
      "kernel void work(global uint* to, global const uint* from) { to[get_global_id(0)] = from[0]; }");
  ARG(most, 0, part);
  ARG(most, 1, frame);
  launch(most, PIXELS - WIDTH);
  filter(source, part, 0, NULL);
}

static void unwritten_used(void) {
  unwritten_row(
      "kernel void work(global const uint* in, global uint* out) {\n  out[get_global_id(0)] = "
      "in[get_global_id(0)] * 3;\n}");
}

static void unwritten_copied(void) {
  unwritten_row(
      "kernel void work(global const uint* in, global uint* out) {\n  out[get_global_id(0)] = "
      "in[get_global_id(0)];\n}");
}

static void integer_for_float(void) {
  filter(
      "kernel void work(global const uint* in, global float* out, float gain) { out[get_global_id(0)] = "
      "in[get_global_id(0)] * gain; }",
      healthy_frames(), sizeof(int), &(int){3});
}

static void unpadded_struct(void) {
  cl_mem in = healthy_frames(), grades = holding(16 * sizeof(float[5]), levels);
  filter(
      "typedef struct { float gain; float3 tint; float lift; } Grade;\n"
      "kernel void work(global const uint* in, global float* out, global const Grade* grades) { "
      "out[get_global_id(0)] = grades[1].lift; }",
      in, sizeof grades, &grades);
}

#define PIXEL "(int2)(get_global_id(0) % 640, get_global_id(0) / 640)"

static void wrong_channel_type(void) {
  healthy_frames();
  filter(NEAREST
         "kernel void work(read_only image2d_t in, global uint* out) {\n  out[get_global_id(0)] = "
         "read_imageui(in, s, " PIXEL ").x;\n}",
         image_of(CL_RGBA, CL_UNORM_INT8, WIDTH, HEIGHT, levels), 0, NULL);
}

/* Valid. PoCL 3.1 gives alpha 0 outside an image of one channel, where the specification says 1. */
static void border_alpha(void) {
  healthy_frames();
  filter(NEAREST
         "kernel void work(read_only image2d_t in, global uint* out) {\n  out[get_global_id(0)] = "
         "read_imageui(in, s, " PIXEL " - 1).w;\n}",
         image_of(CL_R, CL_UNSIGNED_INT32, WIDTH, HEIGHT, levels), 0, NULL);
}

static void shade(const char* color, int in_place) {
  healthy_frames();
  char source[512];
  snprintf(source, sizeof source,
           "%skernel void work(read_only image2d_t in, write_only image2d_t out) {\n"
           "  int2 p = (int2)(get_global_id(0), get_global_id(1));\n  float4 c = read_imagef(in, s, p);\n  "
           "write_imagef(out, p, %s);\n}",
           NEAREST, color);
  cl_kernel kernel = kernel_of(source);
  cl_mem in = image_of(CL_RGBA, CL_UNORM_INT8, WIDTH, HEIGHT, levels);
  cl_mem out = in_place ? in : image_of(CL_RGBA, CL_UNORM_INT8, WIDTH, HEIGHT, NULL);
  ARG(kernel, 0, in);
  ARG(kernel, 1, out);
  OK(clEnqueueNDRangeKernel(queue, kernel, 2, NULL, (size_t[]){WIDTH, HEIGHT}, NULL, 0, NULL, NULL));
  OK(clFinish(queue));
}

static void image_in_place(void) { shade("c * .5f", 1); }
static void nan_in_image(void) { shade("sqrt(.99f - c)", 0); }

/* Valid: the two blocks interleave, and share no byte. PoCL 3.1 refuses the copy. */
static void interleaved_copy(void) {
  cl_mem frame = healthy_frames();
  OK(clEnqueueCopyBufferRect(queue, frame, frame, (size_t[]){0, 100, 10}, (size_t[]){64, 10, 2},
                             (size_t[]){8, 20, 300}, 8, 2560, 8, 2560, 0, NULL, NULL));
}

/* Each kernel of the source in $FORMS, as cases/access_forms.cl describes them. */
static void forms(void) {
  static char source[1 << 16];
  FILE* file = fopen(getenv("FORMS"), "r");
  if (!file || fread(source, 1, sizeof source - 1, file) == 0) exit(2);
  cl_program program = program_of(source);
  OK(clBuildProgram(program, 0, NULL, "-DOVER=0", NULL, NULL));
  cl_kernel kernels[64];
  cl_uint count = 0;
  OK(clCreateKernelsInProgram(program, 64, kernels, &count));
  int values[64];
  float colors[256] = {0};
  for (int i = 0; i < 64; i++) values[i] = i;
  cl_mem in = holding(sizeof values, values);
  cl_mem images[] = {image_of(CL_RGBA, CL_FLOAT, 8, 8, colors), image_of(CL_RGBA, CL_FLOAT, 8, 8, NULL)};
  for (cl_uint i = 0; i < count; i++) {
    int result[64];
    cl_mem out = holding(sizeof values, values);
    ARG(kernels[i], 0, out);
    ARG(kernels[i], 1, in);
    ARG(kernels[i], 2, in);
    OK(clSetKernelArg(kernels[i], 3, sizeof values, NULL));
    ARG(kernels[i], 4, images[0]);
    ARG(kernels[i], 5, images[1]);
    OK(clEnqueueNDRangeKernel(queue, kernels[i], 1, NULL, &(size_t){64}, &(size_t){64}, 0, NULL, NULL));
    OK(clEnqueueReadBuffer(queue, out, CL_TRUE, 0, sizeof result, result, 0, NULL, NULL));
  }
}

MAIN(SCENARIO(healthy), SCENARIO(short_curve), SCENARIO(uploaded_index), SCENARIO(replaced_marks),
     SCENARIO(released_curve), SCENARIO(no_wait), SCENARIO(no_barrier), SCENARIO(unwritten_used),
     SCENARIO(unwritten_copied), SCENARIO(integer_for_float), SCENARIO(unpadded_struct),
     SCENARIO(wrong_channel_type), SCENARIO(border_alpha), SCENARIO(image_in_place), SCENARIO(nan_in_image),
     SCENARIO(interleaved_copy), SCENARIO(forms))
