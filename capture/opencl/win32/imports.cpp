#include "capture/opencl/win32/imports.h"

namespace clrepro::layer {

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
      DWORD protection = 0;
      if (IMAGE_SNAP_BY_ORDINAL(*entry) ||
          reinterpret_cast<const char*>(reinterpret_cast<IMAGE_IMPORT_BY_NAME*>(base + *entry)->Name) !=
              name ||
          !::VirtualProtect(slot, sizeof *slot, PAGE_EXECUTE_READWRITE, &protection))
        continue;
      *slot = replacement;
      ::VirtualProtect(slot, sizeof *slot, protection, &protection);
    }
  }
}

}  // namespace clrepro::layer
