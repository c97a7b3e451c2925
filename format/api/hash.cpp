// Hashing is the floor of the recording cost, so this file is compiled once for each vector width.
#define XXH_INLINE_ALL
#include <xxhash.h>

#include "format/api/token.h"

namespace clrepro {

ChunkId hash_chunk_avx2(const void* bytes, std::size_t size);

#ifdef WIDE_VARIANT
ChunkId hash_chunk_avx2(const void* bytes, std::size_t size) {
#else
ChunkId hash_chunk(const void* bytes, std::size_t size) {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx2")) return hash_chunk_avx2(bytes, size);
#endif
#endif
  const XXH128_hash_t hash = XXH3_128bits(bytes, size);
  return {hash.low64, hash.high64};
}

}  // namespace clrepro
