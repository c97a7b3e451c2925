// LD_AUDIT does not see the calls of a library that was built with -fno-plt, as conda-forge's are, so this
// writes to the global offset table.
#include "capture/cuda/imports.h"

#include <dlfcn.h>
#include <link.h>
#include <sys/mman.h>

#include <algorithm>
#include <span>

#include "base/probe.h"
#include "format/api/invoke.h"

namespace clrepro::cuda_layer {
namespace {

/// The loader protects the whole pages of that segment once it has filled them.
bool is_protected(Word page) {
  const auto holds = [](dl_phdr_info* file, std::size_t, void* wanted) -> int {
    return std::any_of(file->dlpi_phdr, file->dlpi_phdr + file->dlpi_phnum, [&](const auto& segment) {
      const Word last_byte = word(wanted) + system_page_size() - 1;
      return segment.p_type == PT_GNU_RELRO &&
             last_byte - (file->dlpi_addr + segment.p_vaddr) < segment.p_memsz;
    });
  };
  return ::dl_iterate_phdr(holds, pointer(page)) != 0;
}

bool write_slot(Word slot, const void* function) {
  const Word page = slot - slot % system_page_size();
  const bool must_unlock = is_protected(page);
  if (must_unlock && ::mprotect(pointer(page), 1, PROT_READ | PROT_WRITE) != 0) return false;
  __atomic_store_n(pointer<Word>(slot), word(function), __ATOMIC_RELEASE);
  if (must_unlock) ::mprotect(pointer(page), 1, PROT_READ);
  return true;
}

}  // namespace

bool redirect_import(void* library, std::string_view symbol, const void* replacement) {
  link_map* map = nullptr;
  if (::dlinfo(library, RTLD_DI_LINKMAP, static_cast<void*>(&map)) != 0) return false;
  // The loader has added the library's address to the entries that are pointers.
  Word entries[DT_NUM] = {};
  for (const auto* entry = map->l_ld; entry->d_tag != DT_NULL; ++entry)
    if (entry->d_tag < DT_NUM) entries[entry->d_tag] = entry->d_un.d_val;
  bool is_redirected = false;
  for (const auto& [table, size] : {std::pair(DT_JMPREL, DT_PLTRELSZ), {DT_RELA, DT_RELASZ}})
    for (const Elf64_Rela& relocation :
         std::span(pointer<Elf64_Rela>(entries[table]), entries[size] / sizeof(Elf64_Rela))) {
      const auto type = ELF64_R_TYPE(relocation.r_info);
      if (type != R_X86_64_JUMP_SLOT && type != R_X86_64_GLOB_DAT) continue;
      const Elf64_Sym& imported = pointer<Elf64_Sym>(entries[DT_SYMTAB])[ELF64_R_SYM(relocation.r_info)];
      if (symbol == pointer<char>(entries[DT_STRTAB] + imported.st_name))
        is_redirected |= write_slot(map->l_addr + relocation.r_offset, replacement);
    }
  return is_redirected;
}

}  // namespace clrepro::cuda_layer
