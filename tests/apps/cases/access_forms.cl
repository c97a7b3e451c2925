// Each kernel is valid where OVER is 0. Where it is 1, the line that ends in "bad" makes the kernel's first bad
// access. All run as one group of 64 work-items, on arrays of 64 ints and an image of 8 x 8 floats.
#define FORM(name)                                                                                 \
  kernel void name(global int *out, global const int *in, constant int *table, local int *scratch, \
                   read_only image2d_t source, write_only image2d_t target)
#define ME ((int)get_global_id(0))
#define AT(array, index) (array)[index]

typedef struct {
  global const int *data;
  int step;
} View;
typedef struct __attribute__((packed)) {
  char tag;
  int value;
} Packed;
typedef global const int *Input;
constant int primes[4] = {2, 3, 5, 7};
constant sampler_t unguarded = CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_NONE | CLK_FILTER_NEAREST;
constant sampler_t clamping = CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_NEAREST;

int load(Input from, int index);
int same(int index) { return index; }
int zero(void) { return 0; }
global const int *row(global const int *from, int index) { return from + 8 * index; }
void put(int values[4], int index) {
  values[index] = index; // bad private_through_helper
}

FORM(subscript) {
  out[ME] = in[ME + OVER]; // bad
}
FORM(before_start) {
  out[ME - OVER] = 1; // bad
}
FORM(in_macro) {
  AT(out, same(ME) + zero()) = AT(in, AT(in, ME) * 0 + ME + OVER); // bad
}
FORM(through_helper) { out[ME] = load(in + 1, ME - 1 + OVER); }
int load(Input from, int index) {
  return from[index]; // bad through_helper
}
FORM(walking_pointer) {
  int sum = 0;
  for (global const int *p = in, *end = in + 64 + OVER; p != end;)
    sum += *p++; // bad
  out[ME] = sum;
}
FORM(chosen_pointer) {
  global const int *from = ME & 1 ? in : ME & 2 ? (global const int *)out + 64 : in + 0;
  from = ME & 1 || !(ME & 2) ? from : in;
  out[ME] = from[ME + OVER]; // bad
}
FORM(biased_pointer) {
  global const int *biased = in - 1000;
  out[ME] = biased[1000 + ME + OVER]; // bad
}
FORM(pointer_in_struct) {
  View view = {in - 8, 8};
  out[ME] = view.data[view.step + ME + OVER * 100000]; // bad
}
FORM(returned_pointer) {
  out[ME] = row(in, ME / 8 + OVER * 100000)[ME % 8]; // bad
}
FORM(compound) {
  out[ME] = 0;
  out[ME + OVER] += out[ME]++ * 0; // bad
}
FORM(vector_part) {
  global int4 *quads = (global int4 *)out;
  if (ME < 16 + OVER) quads[ME].xy = ((global const int4 *)in)->zw; // bad
}
FORM(vector_load) {
  int3 three = vload3(ME % (21 + OVER), in); // bad
  out[ME] = three.z;
}
FORM(vector_store) {
  if (ME < 15) vstore4((int4)(ME), ME, out + 4 + OVER); // bad
}
FORM(half_store) {
  if (ME < 32 + OVER) vstore_half4((float4)(ME), ME, (global half *)out); // bad
}
FORM(atomics) {
  scratch[ME] = 0;
  barrier(CLK_LOCAL_MEM_FENCE);
  atomic_inc(scratch + ME / 2);
  barrier(CLK_LOCAL_MEM_FENCE);
  atomic_xchg(&out[ME + OVER], scratch[ME]); // bad
}
FORM(constant_argument) {
  out[ME] = table[ME + OVER]; // bad
}
FORM(constant_array) {
  out[ME] = primes[ME % (4 + OVER)]; // bad
}
FORM(local_argument) {
  scratch[ME + OVER] = ME; // bad
  barrier(CLK_LOCAL_MEM_FENCE);
  out[ME] = scratch[63 - ME];
}
FORM(local_tile) {
  local int tile[8][8];
  tile[ME / 8][ME % 8] = in[ME];
  barrier(CLK_LOCAL_MEM_FENCE);
  out[ME] = tile[ME % 8 + OVER][ME / 8]; // bad
}
FORM(private_array) {
  const int length = 2 * 2;
  int values[4] = {1};
  int i = 0;
#pragma unroll
  while (i < length + OVER)
    values[i++] += ME; // bad
  out[ME] = values[in[ME] & 3];
}
FORM(private_through_helper) {
  int values[4] = {0};
  put(values, ME % (4 + OVER));
  out[ME] = values[ME % 4];
}
FORM(second_result) {
  if (ME < 63) sincos(0.f, (global float *)out + ME + 2 * OVER); // bad
}
FORM(packed_member) {
  out[ME] = ((global const Packed *)in)[ME % (51 + OVER)].value; // bad
}
FORM(misaligned) {
  out[ME] = ((global const int4 *)(in + OVER))[ME % 8].x; // bad
}
FORM(group_copy) {
  event_t done = async_work_group_copy(scratch, in + OVER, 64, 0); // bad
  wait_group_events(1, &done);
  out[ME] = scratch[63 - ME];
}
FORM(no_wait) {
  event_t done = async_work_group_copy(scratch, in, 64, 0); // bad
  if (!OVER) wait_group_events(1, &done);
  if (ME > 100) return;
  out[ME] = scratch[63 - ME];
}
FORM(image_read) {
  float4 edge = read_imagef(source, clamping, (int2)(ME - 20, 9));
  out[ME] = edge.x + read_imagef(source, unguarded, (int2)(ME % 8 + OVER, ME / 8)).x; // bad
}
FORM(image_write) {
  write_imagef(target, (int2)(ME % 8, ME / 8 + OVER), (float4)(in[ME])); // bad
}
FORM(search) {
  int i = 0;
  while (in[i] != 63 + OVER) // bad
    i++;
  out[ME] = i;
}
FORM(overflow) {
  const int at = (in[ME] + 1) * (OVER ? 1 << 26 : 0);
  out[ME] = at < 0 ? in[at] : 0; // bad
}
FORM(reinterpreted) {
  out[ME] = as_uint(in[ME + OVER]); // bad
}
