// The memory is a named section. Its maker sleeps on named events. The process that opens it looks each
// millisecond instead, since one that is woken is apt to take its waker's core.
#include "base/shared_memory.h"

#include <cstring>
#include <map>
#include <mutex>

#include "base/win32/windows.h"

namespace clrepro {
namespace {

/// Views begin at multiples of this, and the name stands at the end of the first such piece.
constexpr std::uintptr_t view_alignment = 64 << 10;
constexpr std::uintptr_t name_place = view_alignment - sizeof(MirroredMemory::Name);

bool is_guest = false;

std::wstring object_name(const MirroredMemory::Name& name) {
  return L"Local\\clrepro-" + std::to_wstring(name[0]) + L"-" + std::to_wstring(name[1]);
}

/// Another thread may take the addresses between our finding and our using them.
void* map_twice(HANDLE section, const MirroredMemory& memory) {
  for (int attempt = 0; section && attempt < 100; ++attempt) {
    auto* all = static_cast<char*>(::VirtualAlloc(nullptr, memory.mapped_size(), MEM_RESERVE, PAGE_NOACCESS));
    if (!all) break;
    ::VirtualFree(all, 0, MEM_RELEASE);
    const std::uint64_t once = memory.header_size + memory.body_size;
    if (!::MapViewOfFileEx(section, FILE_MAP_WRITE, 0, 0, once, all)) continue;
    if (::MapViewOfFileEx(section, FILE_MAP_WRITE, 0, memory.header_size, memory.body_size, all + once))
      return all;
    ::UnmapViewOfFile(all);
  }
  win32::set_errno();
  return nullptr;
}

HANDLE event_for(const std::atomic<std::uint32_t>& word) {
  static auto& mutex = *new std::mutex;
  static auto& events = *new std::map<std::uintptr_t, HANDLE>;
  const auto address = reinterpret_cast<std::uintptr_t>(&word);
  const std::lock_guard lock(mutex);
  HANDLE& event = events[address];
  if (!event) {
    const std::uintptr_t offset = address % view_alignment;
    const auto& name = *reinterpret_cast<const MirroredMemory::Name*>(address - offset + name_place);
    event =
        ::CreateEventW(nullptr, FALSE, FALSE, (object_name(name) + L"-" + std::to_wstring(offset)).c_str());
  }
  return event;
}

}  // namespace

void* MirroredMemory::create(Name& name) const {
  name = {static_cast<int>(::GetCurrentProcessId()), static_cast<int>(::GetTickCount())};
  // The name lasts only as long as a handle does, so this one stays open.
  void* mapped = map_twice(::CreateFileMappingW(INVALID_HANDLE_VALUE, nullptr, PAGE_READWRITE, 0,
                                                header_size + body_size, object_name(name).c_str()),
                           *this);
  if (mapped) std::memcpy(static_cast<char*>(mapped) + name_place, &name, sizeof name);
  return mapped;
}

void* MirroredMemory::open(const Name& name) const {
  is_guest = true;
  constexpr ULONG millisecond = 10'000;
  ULONG resolution = 0;
  win32::from_ntdll<LONG NTAPI(ULONG, BOOLEAN, ULONG*)>("NtSetTimerResolution")(millisecond, TRUE,
                                                                                &resolution);
  return map_twice(win32::Handle(::OpenFileMappingW(FILE_MAP_WRITE, FALSE, object_name(name).c_str())).get(),
                   *this);
}

// A view cannot give way to other memory in one step.
void MirroredMemory::abandon(void*) const {}

void* map_zeros(std::uint64_t size) {
  return size <= SIZE_MAX ? ::VirtualAlloc(nullptr, size, MEM_RESERVE | MEM_COMMIT, PAGE_READWRITE) : nullptr;
}

// They need a privilege here.
void prefer_large_pages(void*, std::uint64_t) {}

void clear_pages(void* pages, std::uint64_t size) {
  ::VirtualFree(pages, size, MEM_DECOMMIT);
  ::VirtualAlloc(pages, size, MEM_COMMIT, PAGE_READWRITE);
}

void forbid_pages(void* pages, std::uint64_t size) { ::VirtualFree(pages, size, MEM_DECOMMIT); }

void unmap_zeros(void* pages, std::uint64_t) { ::VirtualFree(pages, 0, MEM_RELEASE); }

bool make_writable(void* memory, std::uint64_t size) {
  MEMORY_BASIC_INFORMATION region{};
  ::VirtualQuery(memory, &region, sizeof region);
  // Wine's list lacks the memory of a Linux driver, whose bridge has changed the table before us.
  if (region.State != MEM_COMMIT) return true;
  constexpr DWORD runs = PAGE_EXECUTE_READ | PAGE_EXECUTE_READWRITE | PAGE_EXECUTE_WRITECOPY;
  DWORD before = 0;
  return ::VirtualProtect(memory, size,
                          (region.Protect & runs) != 0 ? PAGE_EXECUTE_READWRITE : PAGE_READWRITE, &before);
}

void sleep_while(std::atomic<std::uint32_t>& word, std::uint32_t value, long milliseconds) {
  if (is_guest) {
    for (long waited = 0; waited < milliseconds && word == value; ++waited) ::Sleep(1);
  } else if (const HANDLE event = event_for(word); word == value) {
    ::WaitForSingleObject(event, milliseconds);
  }
}

void wake_sleeper(std::atomic<std::uint32_t>& word) {
  if (is_guest) ::SetEvent(event_for(word));
}

}  // namespace clrepro
