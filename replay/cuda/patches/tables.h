// What the player and the patches in a kernel tell each other, in device memory. NVRTC compiles this too, so
// it includes nothing.
#pragma once

namespace clrepro::cuda::patches {

using Bits = unsigned long long;

/// The reads, or the writes, that a launch has made in a zone.
struct ZoneUse {
  unsigned is_seen = 0;
  unsigned came_first = 0;  ///< nothing of the other sort had been seen before
  // Of the first that was seen.
  Bits address = 0;
  Bits instruction = 0;
  Bits size = 0;
  unsigned char* map = nullptr;  ///< if it is wanted: a one for each byte of the zone that is used so
  // Only in a zone that is measured.
  Bits lowest = ~Bits{0};
  Bits end = 0;
};

/// It ends where the next one begins. The first begins at zero.
struct Zone {
  Bits begin = 0;
  unsigned is_measured = 0;
  unsigned stops = 0;  ///< an access there is not made, and its warp ends
  ZoneUse reads = {};
  ZoneUse writes = {};
};

/// One thread's access to a word of shared memory.
struct SharedUse {
  Bits interval : 20;  ///< one more than the barriers that the thread has passed; zero for no access
  Bits warp : 5;
  Bits bytes : 4;         ///< a bit for each
  Bits value : 12;        ///< a hash of what it writes
  Bits instruction : 21;  ///< the low bits of its address, counted in instructions
  Bits is_atomic : 1;
  Bits is_common : 1;  ///< several warps have written this same value
};
constexpr Bits instruction_size = 16;
constexpr Bits instruction_mask = (Bits{1} << 21) - 1;

/// Begins as zeros.
struct SharedShadow {
  static constexpr unsigned most_words = 64 << 10;
  struct Word {
    Bits writer;  ///< each of these is a SharedUse
    Bits reader;
    Bits other_reader;  ///< of another warp
  };
  unsigned barriers[1024];  ///< that each thread has passed
  Word words[most_words];
};

struct Watch {
  Zone* zones = nullptr;
  Bits zone_count = 0;
  SharedShadow* shadow = nullptr;  ///< of the first block; null if races are not looked for
  unsigned has_maps = 0;
  unsigned has_race = 0;
  unsigned has_atomics = 0;
  unsigned has_other_barriers = 0;  ///< than those for the whole block, so its intervals say nothing
  SharedUse race_write = {};
  SharedUse race_other = {};
};

}  // namespace clrepro::cuda::patches
