#include "base/libraries.h"

#include <dlfcn.h>
#include <link.h>
#include <sys/syscall.h>
#include <unistd.h>
#include <unwind.h>

#include <tuple>

namespace clrepro {

void* load_library(const char* name, std::string& error) {
  void* library = ::dlopen(name, RTLD_NOW | RTLD_GLOBAL);
  if (!library) error = ::dlerror();
  return library;
}

void* find_symbol(void* library, const char* name) { return ::dlsym(library ? library : RTLD_DEFAULT, name); }

std::string library_at(const void* address) {
  Dl_info library{};
  return ::dladdr(address, &library) != 0 && library.dli_fname ? library.dli_fname : "";
}

std::uint64_t library_changes() {
  std::uint64_t changes = 0;
  const auto count = [](dl_phdr_info* first, std::size_t, void* result) {
    *static_cast<std::uint64_t*>(result) = first->dlpi_adds + first->dlpi_subs;
    return 1;
  };
  ::dl_iterate_phdr(count, &changes);
  return changes;
}

// backtrace() would load a library into the application.
std::size_t return_addresses(std::span<std::uint64_t> addresses) {
  std::span<std::uint64_t> rest = addresses;
  const auto add = [](_Unwind_Context* frame, void* result) {
    auto& room = *static_cast<std::span<std::uint64_t>*>(result);
    room.front() = _Unwind_GetIP(frame);
    room = room.subspan(1);
    return room.empty() ? _URC_END_OF_STACK : _URC_NO_REASON;
  };
  _Unwind_Backtrace(add, &rest);
  return addresses.size() - rest.size();
}

int own_thread_id() { return static_cast<int>(::syscall(SYS_gettid)); }

void warn_from_inside(std::string_view sentence) {
  const std::string line = "clrepro: warning: " + std::string(sentence) + "\n";
  std::ignore = ::write(STDERR_FILENO, line.data(), line.size());
}

}  // namespace clrepro
