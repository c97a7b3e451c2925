#include "capture/opencl/win32/imports.h"

#include <atomic>

#include "base/libraries.h"

namespace clrepro::layer {

/// A process may be forbidden pages that are both writable and executable, so those are asked for only if the
/// table shares its page with code.
static void overwrite(void** slot, void* replacement) {
  MEMORY_BASIC_INFORMATION page{};
  ::VirtualQuery(slot, &page, sizeof page);
  constexpr DWORD runs = PAGE_EXECUTE | PAGE_EXECUTE_READ | PAGE_EXECUTE_READWRITE | PAGE_EXECUTE_WRITECOPY;
  DWORD protection = 0;
  if (::VirtualProtect(slot, sizeof *slot,
                       (page.Protect & runs) != 0 ? PAGE_EXECUTE_READWRITE : PAGE_READWRITE, &protection)) {
    *slot = replacement;
    ::VirtualProtect(slot, sizeof *slot, protection, &protection);
  } else if (static std::atomic<bool> told; !told.exchange(true)) {
    warn_from_inside("the system forbids changing the imports of " +
                     win32::module_name(win32::module_path(static_cast<HMODULE>(page.AllocationBase))) +
                     ", so a driver or a child process may go unrecorded");
  }
}

void replace_import(HMODULE module, std::string_view name, void* replacement) {
  auto* const base = reinterpret_cast<char*>(module);
  const auto& headers =
      *reinterpret_cast<IMAGE_NT_HEADERS*>(base + reinterpret_cast<IMAGE_DOS_HEADER*>(base)->e_lfanew);
  // A .NET assembly may have the other width's header.
  if (headers.OptionalHeader.Magic != IMAGE_NT_OPTIONAL_HDR_MAGIC) return;
  const DWORD imports = headers.OptionalHeader.DataDirectory[IMAGE_DIRECTORY_ENTRY_IMPORT].VirtualAddress;
  for (auto* library = reinterpret_cast<IMAGE_IMPORT_DESCRIPTOR*>(base + imports);
       imports != 0 && library->Name != 0; ++library) {
    if (library->OriginalFirstThunk == 0) continue;
    auto** slot = reinterpret_cast<void**>(base + library->FirstThunk);
    for (auto* entry = reinterpret_cast<ULONG_PTR*>(base + library->OriginalFirstThunk); *entry != 0;
         ++entry, ++slot) {
      const bool is_bound = reinterpret_cast<ULONG_PTR>(*slot) != *entry;
      if (is_bound && *slot != replacement && !IMAGE_SNAP_BY_ORDINAL(*entry) &&
          reinterpret_cast<const char*>(reinterpret_cast<IMAGE_IMPORT_BY_NAME*>(base + *entry)->Name) == name)
        overwrite(slot, replacement);
    }
  }
}

}  // namespace clrepro::layer
