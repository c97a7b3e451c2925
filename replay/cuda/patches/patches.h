// The device functions that NVIDIA's Sanitizer API makes a kernel call before its instructions. NVRTC
// compiles this text for the GPU at hand. The first parameter of each is the launch's Watch, or null.
#pragma once

#include "tables.h"

namespace clrepro::cuda::patches {

constexpr unsigned flag_read = 1;
constexpr unsigned flag_write = 2;
constexpr unsigned flag_prefetch = 8;

/// What a patch returns.
constexpr int go_on = 0;
constexpr int end_warp = 1;

/// Other threads change it.
template <class T>
__device__ T latest(const T& value) {
  return *static_cast<const volatile T*>(&value);
}

template <class To, class From>
__device__ To same_bits(const From& from) {
  To to;
  memcpy(&to, &from, sizeof to);
  return to;
}

__device__ inline void note_use(Zone& zone, bool writes, Bits begin, Bits end, Bits instruction) {
  ZoneUse& use = writes ? zone.writes : zone.reads;
  // The plain read may be out of date, but comes from the cache, and is all that most accesses need.
  if (use.is_seen == 0 && latest(use.is_seen) == 0) {
    const bool comes_first = latest((writes ? zone.reads : zone.writes).is_seen) == 0;
    if (atomicExch(&use.is_seen, 1U) == 0) {
      use.came_first = comes_first ? 1 : 0;
      use.address = begin;
      use.instruction = instruction;
      use.size = end - begin;
    }
  }
  for (Bits at = begin; use.map && at < end; ++at) use.map[at - zone.begin] = 1;
  if (zone.is_measured == 0) return;
  if (begin < latest(use.lowest)) atomicMin(&use.lowest, begin);
  if (end > latest(use.end)) atomicMax(&use.end, end);
}

__device__ inline int note_access(const Watch& watch, Bits address, Bits size, unsigned flags,
                                  Bits instruction) {
  Bits index = 0;
  for (Bits after = watch.zone_count; after - index > 1;) {
    const Bits middle = (index + after) / 2;
    if (watch.zones[middle].begin <= address)
      index = middle;
    else
      after = middle;
  }
  // An access may cross into the next zone.
  for (Bits begin = address; begin < address + size; ++index) {
    const bool crosses = index + 1 < watch.zone_count && watch.zones[index + 1].begin < address + size;
    const Bits end = crosses ? watch.zones[index + 1].begin : address + size;
    if ((flags & flag_read) != 0) note_use(watch.zones[index], false, begin, end, instruction);
    if ((flags & flag_write) != 0) note_use(watch.zones[index], true, begin, end, instruction);
    if (watch.zones[index].stops != 0) return end_warp;
    begin = end;
  }
  return go_on;
}

__device__ inline bool looks_for_races(const Watch* watch) {
  return watch && watch->shadow && blockIdx.x == 0 && blockIdx.y == 0 && blockIdx.z == 0;
}

__device__ inline unsigned thread_in_block() {
  return (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
}

/// Threads of one warp are left alone, since much correct code lets them share memory without a barrier.
__device__ inline void compare_uses(Watch& watch, SharedUse write, SharedUse other) {
  if (write.interval != other.interval || write.warp == other.warp || (write.bytes & other.bytes) == 0 ||
      atomicExch(&watch.has_race, 1U) != 0)
    return;
  watch.race_write = write;
  watch.race_other = other;
}

__device__ inline void note_shared_read(Watch& watch, SharedShadow::Word& word, SharedUse read) {
  const auto writer = same_bits<SharedUse>(latest(word.writer));
  if (writer.is_common == 0) compare_uses(watch, writer, read);
  const auto reader = same_bits<SharedUse>(latest(word.reader));
  if (reader.interval != read.interval)
    atomicExch(&word.reader, same_bits<Bits>(read));
  else if (reader.warp != read.warp &&
           same_bits<SharedUse>(latest(word.other_reader)).interval != read.interval)
    atomicExch(&word.other_reader, same_bits<Bits>(read));
}

__device__ inline void note_shared_write(Watch& watch, SharedShadow::Word& word, SharedUse write) {
  Bits earlier = latest(word.writer);
  bool changes_nothing = false;
  for (bool is_noted = false; !is_noted;) {
    const auto writer = same_bits<SharedUse>(earlier);
    changes_nothing =
        writer.interval == write.interval && writer.bytes == write.bytes && writer.value == write.value;
    write.is_common = changes_nothing && (writer.is_common != 0 || writer.warp != write.warp) ? 1 : 0;
    const Bits found = atomicCAS(&word.writer, earlier, same_bits<Bits>(write));
    is_noted = found == earlier;
    earlier = found;
  }
  if (changes_nothing) return;
  compare_uses(watch, write, same_bits<SharedUse>(earlier));
  compare_uses(watch, write, same_bits<SharedUse>(latest(word.reader)));
  compare_uses(watch, write, same_bits<SharedUse>(latest(word.other_reader)));
}

#define CLREPRO_PATCH extern "C" __device__ __noinline__ __attribute__((used)) inline int

CLREPRO_PATCH on_global_access(const Watch* watch, Bits instruction, Bits address, unsigned size,
                               unsigned flags, const unsigned char* /*data*/) {
  return watch && (flags & flag_prefetch) == 0 ? note_access(*watch, address, size, flags, instruction)
                                               : go_on;
}

/// Such a copy may be told to read fewer bytes than it writes, so only its first can be out of bounds.
CLREPRO_PATCH on_copy_to_shared(const Watch* watch, Bits instruction, Bits source, unsigned /*destination*/,
                                unsigned size) {
  if (!watch || source == 0) return go_on;
  return note_access(*watch, source, watch->has_maps != 0 ? size : 1, flag_read, instruction);
}

CLREPRO_PATCH on_shared_access(Watch* watch, Bits instruction, Bits address, unsigned size, unsigned flags,
                               const unsigned char* data) {
  if (!looks_for_races(watch)) return go_on;
  // It counts as a read: it races with a plain write, and loops of compare-and-swap read its word freely.
  const bool is_atomic = (flags & flag_read) != 0 && (flags & flag_write) != 0;
  if (is_atomic) watch->has_atomics = 1;
  if (latest(watch->has_race) != 0) return go_on;
  const bool writes = (flags & flag_write) != 0 && !is_atomic;
  SharedUse use = {};
  use.interval = watch->shadow->barriers[thread_in_block()] + 1;
  use.warp = thread_in_block() / 32;
  use.instruction = instruction / instruction_size;
  use.is_atomic = is_atomic ? 1 : 0;
  const unsigned size_in_word = size < 4 ? size : 4;
  use.bytes = ((1U << size_in_word) - 1) << address % 4;
  for (unsigned from = 0; from < size; from += 4) {
    SharedShadow::Word& word = watch->shadow->words[(address + from) / 4 % SharedShadow::most_words];
    unsigned hash = 0;
    for (unsigned i = 0; writes && data && i < size_in_word; ++i)
      hash = (hash + data[from + i]) * 2654435761U;
    use.value = hash >> 20;
    if (writes)
      note_shared_write(*watch, word, use);
    else
      note_shared_read(*watch, word, use);
  }
  return go_on;
}

/// `threads` is zero for all of the block.
CLREPRO_PATCH on_barrier(Watch* watch, Bits /*instruction*/, unsigned /*index*/, unsigned threads,
                         unsigned /*flags*/) {
  constexpr unsigned most_barriers = (1U << 20) - 2;
  if (!looks_for_races(watch)) return go_on;
  const bool is_for_all = threads == 0 || threads >= blockDim.x * blockDim.y * blockDim.z;
  if (++watch->shadow->barriers[thread_in_block()] >= most_barriers || !is_for_all)
    watch->has_other_barriers = 1;
  return go_on;
}

CLREPRO_PATCH on_other_barrier(Watch* watch) {
  if (looks_for_races(watch)) watch->has_other_barriers = 1;
  return go_on;
}

}  // namespace clrepro::cuda::patches
