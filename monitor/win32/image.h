// Looks into another process of either width: its modules, and the stack of a thread that is held.
#pragma once

#include "base/win32/windows.h"
#include "format/outcome.h"

namespace clrepro {

/// The modules of a process at one moment. Lines come from debug information beside a module, never from a
/// symbol server.
class Image {
 public:
  explicit Image(DWORD process);
  Image(const Image&) = delete;
  Image& operator=(const Image&) = delete;
  ~Image();

  /// Of at most the innermost few dozen frames.
  std::vector<std::uint64_t> addresses_in(HANDLE thread) const;
  Stack stack(const std::vector<std::uint64_t>& addresses) const;
  /// Only the module and the offset.
  Frame place_of(std::uint64_t address) const;
  /// `returns_there` is false only for the address at which a thread was stopped.
  Frame frame_at(std::uint64_t pc, bool returns_there) const;
  /// The export before an address, which may be another function than the one around it.
  std::string nearest_export(std::uint64_t address) const;
  /// The address of an export of the layer, or zero.
  std::uint64_t find_in_layer(const char* name) const;
  /// The modules of `stack` that export the entry point by which a loader finds a driver.
  std::vector<std::string> drivers_in(const Stack& stack) const;

 private:
  struct Module {
    std::uint64_t base = 0;
    std::uint64_t size = 0;
    std::string name;
    std::wstring path;
  };

  const Module* module_at(std::uint64_t address) const;

  /// The process, for DbgHelp, whose start is slow and whose lock must be held.
  HANDLE with_symbols() const;

  win32::Handle process_;
  std::vector<Module> modules_;
  mutable bool has_symbols_ = false;
};

}  // namespace clrepro
