// The loader keeps an audit library in a namespace of its own. An unwinder from before GCC 12 or glibc 2.35
// searches only its own namespace, so it must be told where that library's frames are described.
#include "capture/cuda/audit_frames.h"

#include <dlfcn.h>
#include <elf.h>

#include <atomic>
#include <cstdint>
#include <span>

// The layer has its own copy of libgcc, so this does not change how the application unwinds.
// NOLINTNEXTLINE(bugprone-reserved-identifier,readability-identifier-naming)
extern "C" void __register_frame(const void* first_entry);

namespace clrepro::cuda_layer {

void register_audit_frames(const void* code) {
  static std::atomic_flag is_registered;
  Dl_info library{};
  if (is_registered.test_and_set() || ::dladdr(code, &library) == 0) return;
  const auto* const file = static_cast<const char*>(library.dli_fbase);
  const auto& header = *reinterpret_cast<const Elf64_Ehdr*>(file);
  for (const Elf64_Phdr& segment :
       std::span(reinterpret_cast<const Elf64_Phdr*>(file + header.e_phoff), header.e_phnum)) {
    if (segment.p_type != PT_GNU_EH_FRAME) continue;
    // After four bytes of version and encodings, .eh_frame_hdr has the distance from there to .eh_frame.
    const char* const distance = file + segment.p_vaddr + 4;
    __register_frame(distance + *reinterpret_cast<const std::int32_t*>(distance));
  }
}

}  // namespace clrepro::cuda_layer
