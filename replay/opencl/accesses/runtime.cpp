#include "replay/opencl/accesses/runtime.h"

#include <fmt/format.h>

#include "model/memory/accesses.h"
#include "replay/opencl/accesses/log.h"

namespace clrepro::opencl {
namespace {

// Each pointer has a region beside it, as a ulong4: the address and the size of what it may touch, the
// region's number and element size, and a size that is zero if even accesses in bounds must be looked at.
// An access in bounds costs a comparison; all else is in __cr_examine.
constexpr const char* runtime_text = R"cl(
#if __CR_GENERIC && (__OPENCL_C_VERSION__ == 200 || defined(__opencl_c_generic_address_space))
#define __cr_address(p) ((ulong)(size_t)(const volatile void*)(p))
#else
#define __cr_address(p) ((ulong)(size_t)(p))
#endif
#define __cr_inline __attribute__((always_inline))
// Mesa's compiler refuses a constant expression that makes a number of an array's address.
__cr_inline ulong __cr_constant_address(const volatile __constant void* p) { return (size_t)p; }
__cr_inline ulong __cr_local_address(const volatile __local void* p) { return __cr_address(p); }
#define __cr_unknown ((ulong4)(0UL, 0UL, (ulong)__CR_UNKNOWN | 1UL << 16, 0UL))
#define __cr_null ((ulong4)(0UL, 0UL, (ulong)__CR_NULL | 1UL << 16, 0UL))
#define __cr_whole(address, variable, element, id) \
  ((ulong4)(address(&(variable)), (ulong)sizeof(variable), (id) | (ulong)sizeof(element) << 16, (ulong)sizeof(variable)))

typedef struct { ulong records, regions, traced_plus_one, last_site, last_offset; } __cr_Header;
typedef struct { ulong address, before, size, is_watched, written_map, read_map, reports_unwritten, watched_plus_one; } __cr_Region;
typedef struct { ulong site, problem, item, offset, size, region; } __cr_Record;
typedef struct {
  __global ulong* log;
  ulong item;
  __local void* local_spare;
  __private void* private_spare;
  uint faults, overflow_plus_one, copy_plus_one;
  ulong copy_address, copy_bytes;
} __cr_State;
#define __cr_header(log) ((__global __cr_Header*)((log) + __CR_HEADER))
#define __cr_regions(log) ((__global __cr_Region*)(__cr_header(log) + 1))
__constant ulong16 __cr_zeros = (ulong16)(0UL);

// Returns whether the access may be made. A `problem` of 255 is none.
__attribute__((noinline)) int __cr_examine(__global ulong* log, ulong item, ulong address, ulong bytes, ulong start,
                                           ulong size, ulong tag, ulong site, uint how, uint faults, uint problem) {
  __global __cr_Header* header = __cr_header(log);
  __global __cr_Region* regions = __cr_regions(log);
  ulong id = tag & 0xffff;
  if (id == __CR_UNKNOWN && !(how & __CR_IMAGE)) {
    for (ulong i = 0; i < header->regions && id == __CR_UNKNOWN; ++i)
      if (regions[i].address > 255 && address - regions[i].address < regions[i].size)
        id = i, start = regions[i].address, size = regions[i].size;
    if (id == __CR_UNKNOWN && !(how & __CR_MUST_BE_FOUND)) return 1;
  }
  const ulong offset = how & __CR_IMAGE ? address : address - start;
  uint is_far = 0;
  if (!(how & __CR_IMAGE) && problem == 255) {
    if (offset > size || bytes > size - offset)
      problem = __CR_OUTSIDE, is_far = offset + 0x100000 > size + 0x200000;
    else if (address & how >> 8)
      problem = __CR_MISALIGNED;
  }
  const int is_fault = problem < __CR_UNWRITTEN;
  if (problem == 255 && id < header->regions) {
    const __cr_Region region = regions[id];
    __global uchar* written = (__global uchar*)log + region.written_map + offset;
    __global uchar* read = (__global uchar*)log + region.read_map + offset;
    if (how & __CR_READING && region.reports_unwritten && bytes && !*written) problem = __CR_UNWRITTEN;
    if (how & __CR_WRITING && region.written_map) for (ulong i = 0; i < bytes; ++i) written[i] = 1;
    if (how & __CR_READING && region.read_map) for (ulong i = 0; i < bytes; ++i) read[i] = 1;
    if (how & __CR_WRITING && region.watched_plus_one - 1 - offset < bytes) problem = __CR_WATCHED;
  }
  const __cr_Record record = {site, problem | is_far << 8 | min(faults, 255u) << 16, item, offset,
                              how & __CR_IMAGE ? start : size, id | (tag & 0xffffff0000UL) | bytes << 40};
  if (item + 1 == header->traced_plus_one) {
    __global __cr_Record* last = (__global __cr_Record*)(log + __CR_TRACE) + (uint)site % __CR_TRACED_SITES;
    const ulong elements = (last->problem >> 32) + (last->region != record.region || last->offset != offset);
    *last = record;
    last->problem |= elements << 32;
    last->site = (uint)site;
    if (how & __CR_MUST_BE_FOUND && !is_fault)
      for (ulong i = 0; i < min(bytes, 4UL); ++i) last->site |= (ulong)((__global uchar*)(size_t)address)[i] << (32 + 8 * i);
    if (how & __CR_MUST_BE_FOUND && !is_fault) last->problem |= __CR_HAS_BYTES;
    if ((uint)site == header->last_site && (how & __CR_IMAGE ? start : offset) == header->last_offset)
      header->traced_plus_one = 0;
  }
  if (problem == 255 || (is_fault && faults >= 64)) return !is_fault;
  volatile __global uint* key =
      (volatile __global uint*)(log + __CR_KEYS + ((uint)site * 4 + (is_fault ? is_far : 2 + (problem & 1))) % __CR_KEY_COUNT);
  const uint rank = ~(uint)min(item, 0xfffffffeUL);
  if (is_fault) atomic_inc(key + 1);
  if (key[0] < rank && atomic_max(key, rank) < rank) {
    const uint slot = atomic_inc((volatile __global uint*)&header->records);
    if (slot < __CR_MOST_RECORDS) ((__global __cr_Record*)(log + __CR_RECORDS))[slot] = record;
  }
  return !is_fault;
}

__cr_inline int __cr_ask(__private __cr_State* s, ulong address, ulong bytes, ulong4 r, uint site, uint how, uint problem) {
  if (__cr_examine(s->log, s->item, address, bytes, r.x, r.y, r.z, site | (ulong)s->overflow_plus_one << 32, how, s->faults, problem))
    return 1;
  ++s->faults;
  return 0;
}

__cr_inline void __cr_note_no_wait(__private __cr_State* s) {
  if (s->copy_plus_one) __cr_ask(s, 0, 0, __cr_null, s->copy_plus_one - 1, 0, __CR_NOT_WAITED);
  s->copy_plus_one = 0;
}

__cr_inline int __cr_allows(__private __cr_State* s, ulong address, ulong bytes, ulong4 r, uint site, uint how) {
  const ulong offset = address - r.x;
  if (__builtin_expect(offset < r.w && bytes <= r.w - offset && !(address & how >> 8), 1)) return 1;
  return __cr_ask(s, address, bytes, r, site, how, 255);
}

// An access that is too large for the spare place goes to the beginning of its own array.
#define __cr_define_test(name, space, address, mask, spare, room, first)                                           \
  __cr_inline space void* name(__private __cr_State* s, const volatile space void* p, ulong bytes, ulong4 r, uint site, uint how) { \
    first;                                                                                                         \
    if (__cr_allows(s, address(p), bytes, r, site, how & (mask))) return (space void*)p;                          \
    return bytes <= (room) ? (space void*)(spare) : (space void*)((space char*)p - (address(p) - r.x));           \
  }
#define __cr_test_copy if (__CR_COPIES && __cr_address(p) - s->copy_address < s->copy_bytes) __cr_note_no_wait(s)
__cr_define_test(__cr_global, __global, __cr_address, ~0u, s->log + (how & __CR_WRITING ? __CR_SINK : __CR_ZEROS), 8 * __CR_SPARE, how |= __CR_MUST_BE_FOUND)
__cr_define_test(__cr_local, __local, __cr_address, ~0u, s->local_spare, 128, __cr_test_copy)
__cr_define_test(__cr_constant, __constant, __cr_constant_address, 255u, &__cr_zeros, 128, )
__cr_define_test(__cr_private, __private, __cr_address, 255u, s->private_spare, 128, )
__cr_define_test(__cr_generic, , __cr_address, 255u, s->private_spare, 128, )

// `plain` is the same expression without tests, and is never evaluated.
#define __cr_at(test, plain, lvalue, r, site, how) \
  (*(__typeof__(&plain))test(__cr, &lvalue, sizeof(plain), r, site, how | (uint)(__alignof__(plain) - 1) << 8))
#define __cr_through(test, plain, pointer, bytes, alignment, r, site, how) \
  ((__typeof__(plain + 0))test(__cr, pointer, bytes, r, site, how | (uint)((alignment) - 1) << 8))

__cr_inline ulong4 __cr_argument(__global ulong* log, uint index, ulong address, ulong element, int is_global) {
  __global __cr_Region* region = __cr_regions(log) + index;
  const ulong start = address - region->before;
  if (is_global && region->address != start) region->address = start;
  return (ulong4)(start, region->size, index | element << 16, region->is_watched ? 0 : region->size);
}

__cr_inline ulong4 __cr_image(__global ulong* log, uint index) {
  __global __cr_Region* region = __cr_regions(log) + index;
  return (ulong4)(region->before, region->size, index | 1UL << 16, region->is_watched);
}

__cr_inline int __cr_allows_pixel(__private __cr_State* s, int4 at, ulong4 r, uint site, uint how, int is_nan) {
  if ((r.z & 0xffff) == __CR_UNKNOWN) return 1;
  const int width = (int)r.y, height = (int)(r.y >> 32), depth = (int)(r.x >> 32);
  if (how & __CR_CLAMPED) at = (int4)(clamp(at.x, 0, width - 1), clamp(at.y, 0, height - 1), clamp(at.z, 0, depth - 1), 0);
  const uint problem = (r.x & 3) != 0 && (r.x & 3) != how >> 8 ? __CR_WRONG_CHANNELS
                       : (uint)at.x >= width || (uint)at.y >= height || (uint)at.z >= depth ? __CR_OUTSIDE
                       : is_nan && r.x & __CR_REFUSES_NAN ? __CR_NAN : 255;
  if (__builtin_expect(problem == 255 && !r.w, 1)) return 1;
  r.x = (uint)at.x | (ulong)(clamp(at.y, -0x80000, 0x7ffff) & 0xfffff) << 32 | (ulong)clamp(at.z, -0x800, 0x7ff) << 52;
  return __cr_ask(s, ((ulong)at.z * height + at.y) * width + at.x, 1, r, site, how | __CR_IMAGE, problem);
}
#define __cr_int(at) ((int4)(at, 0, 0, 0))
#define __cr_int2(at) ((int4)(at, 0, 0))
#define __cr_int4(at) (at)
#define __cr_float(at) ((int4)(0))
#define __cr_read_at(type, widen, at, r, site, how) \
  ({ const type __cr_p = at; __cr_allows_pixel(__cr, widen(__cr_p), r, site, how, 0) ? __cr_p : (type)(0); })
#define __cr_write_at(type, widen, color_type, r, site, how, function, image, at, color) ({                 \
    const type __cr_p = (at);                                                                               \
    const color_type __cr_c = (color);                                                                      \
    if (__cr_allows_pixel(__cr, widen(__cr_p), r, site, how, any(__cr_c != __cr_c))) function(image, __cr_p, __cr_c); \
  })

// Returns the number of elements to copy.
__cr_inline size_t __cr_copy(__private __cr_State* s, size_t count, ulong element, int is_to_local,
                             ulong to, ulong to_stride, ulong4 to_region, uint to_site,
                             ulong from, ulong from_stride, ulong4 from_region, uint from_site) {
  if (count == 0) return 0;
  const ulong to_bytes = ((count - 1) * to_stride + 1) * element;
  if (!__cr_allows(s, from, ((count - 1) * from_stride + 1) * element, from_region, from_site, __CR_READING) ||
      !__cr_allows(s, to, to_bytes, to_region, to_site, __CR_WRITING))
    return 0;
  s->copy_plus_one = to_site + 1;
  s->copy_address = to;
  s->copy_bytes = is_to_local ? to_bytes : 0;
  return count;
}

__cr_inline int __cr_times(__private __cr_State* s, uint site, int first, int second) {
  const long product = (long)first * second;
  if (product != (int)product) s->overflow_plus_one = site + 1;
  return (int)product;
}

#define __cr_begin(log, local_spare, private_spare)                                                          \
  __cr_State __cr_state = {log,                                                                              \
                           ((ulong)(get_global_id(2) - get_global_offset(2)) * get_global_size(1) +          \
                            get_global_id(1) - get_global_offset(1)) * get_global_size(0) +                  \
                               get_global_id(0) - get_global_offset(0),                                      \
                           local_spare, private_spare, 0, 0, 0, 0, 0};                                       \
  __private __cr_State* const __cr = &__cr_state;
)cl";

}  // namespace

std::string checking_runtime(bool has_generic_pointers, bool has_copies) {
  using namespace access_log;
  using enum BadAccess::Problem;
  std::string text;
  const auto define = [&](const char* name, auto value) {
    text += fmt::format("#define __CR_{} {}\n", name, static_cast<std::uint64_t>(value));
  };
  define("GENERIC", has_generic_pointers);
  define("COPIES", has_copies);
  define("SPARE", spare_words);
  define("ZEROS", zeros_at);
  define("SINK", sink_at);
  define("RECORDS", records_at);
  define("MOST_RECORDS", most_records);
  define("TRACE", trace_at);
  define("TRACED_SITES", traced_sites);
  define("KEYS", keys_at);
  define("KEY_COUNT", key_count);
  define("HEADER", header_at);
  define("NULL", null_region);
  define("UNKNOWN", unknown_region);
  define("READING", reading);
  define("WRITING", writing);
  define("MUST_BE_FOUND", must_be_found);
  define("IMAGE", of_image);
  define("CLAMPED", is_clamped);
  define("REFUSES_NAN", refuses_nan);
  define("OUTSIDE", outside);
  define("MISALIGNED", misaligned);
  define("WRONG_CHANNELS", wrong_channel_type);
  define("NOT_WAITED", not_waited_for);
  define("UNWRITTEN", unwritten);
  define("NAN", nan_to_integer);
  define("WATCHED", watched_write);
  define("HAS_BYTES", has_first_bytes);
  return text + runtime_text;
}

}  // namespace clrepro::opencl
