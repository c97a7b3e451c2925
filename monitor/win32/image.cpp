#include "monitor/win32/image.h"

#include <dbghelp.h>
#include <psapi.h>

#include <algorithm>
#include <array>
#include <map>
#include <mutex>

#include "base/paths.h"
#include "base/win32/remote_memory.h"
#include "format/quirks.h"
#include "monitor/verdict.h"

namespace clrepro {
namespace {

/// Stands for the libraries of a Linux driver under Wine, which has no list of them.
constexpr const char* foreign_module = "[outside Windows]";

/// DbgHelp serves one thread at a time.
std::recursive_mutex dbghelp;

struct Symbol {
  Symbol(HANDLE process, std::uint64_t address) {
    DWORD64 distance = 0;
    if (!::SymFromAddr(process, address, &distance, &info)) info.Name[0] = '\0';
  }

  SYMBOL_INFO info{.SizeOfStruct = sizeof(SYMBOL_INFO), .MaxNameLen = sizeof rest_of_name};
  char rest_of_name[512] = "";
};

constexpr std::size_t most_frames = 64;

/// By name, with their addresses. They are read from memory, since DbgHelp needs the module's file.
std::map<std::string, std::uint64_t> exports_of(HANDLE process, std::uint64_t base) {
  using win32::read_from;
  const std::uint64_t headers = base + read_from<IMAGE_DOS_HEADER>(process, base).e_lfanew;
  const auto narrow = read_from<IMAGE_NT_HEADERS32>(process, headers).OptionalHeader;
  const DWORD place =
      narrow.Magic == IMAGE_NT_OPTIONAL_HDR32_MAGIC
          ? narrow.DataDirectory[0].VirtualAddress
          : read_from<IMAGE_NT_HEADERS64>(process, headers).OptionalHeader.DataDirectory[0].VirtualAddress;
  std::map<std::string, std::uint64_t> exports;
  const auto table = read_from<IMAGE_EXPORT_DIRECTORY>(process, base + place);
  if (place == 0 || table.NumberOfNames > 1 << 16) return exports;
  const auto names = win32::read_items<DWORD>(process, base + table.AddressOfNames, table.NumberOfNames);
  const auto ordinals =
      win32::read_items<WORD>(process, base + table.AddressOfNameOrdinals, table.NumberOfNames);
  const auto functions = win32::read_items<DWORD>(process, base + table.AddressOfFunctions,
                                                  std::min<DWORD>(table.NumberOfFunctions, 1 << 16));
  if (names.empty() || names.size() != ordinals.size()) return exports;
  // Linkers put the names side by side.
  const auto [first, last] = std::ranges::minmax(names);
  std::vector<char> texts =
      win32::read_items<char>(process, base + first, std::min<DWORD>(last - first + 64, 1 << 24));
  texts.push_back('\0');
  for (std::size_t i = 0; i < names.size(); ++i)
    if (names[i] - first < texts.size() && ordinals[i] < functions.size())
      exports[&texts[names[i] - first]] = base + functions[ordinals[i]];
  return exports;
}

/// A 32-bit module has no tables for unwinding, so a function without a frame pointer hides its caller.
std::vector<std::uint64_t> follow_frame_pointers(HANDLE process, const WOW64_CONTEXT& context) {
  std::vector<std::uint64_t> addresses = {context.Eip};
  for (DWORD frame = context.Ebp, below = context.Esp; frame >= below && addresses.size() < most_frames;) {
    const auto [outer, returns_to] = win32::read_from<std::array<DWORD, 2>>(process, frame);
    addresses.push_back(returns_to);
    below = std::exchange(frame, outer) + 1;
  }
  return addresses;
}

std::vector<std::uint64_t> unwind(HANDLE process, HANDLE thread, CONTEXT context) {
  std::vector<std::uint64_t> addresses = {context.Rip};
  STACKFRAME64 frame{.AddrPC = {context.Rip, 0, AddrModeFlat},
                     .AddrFrame = {context.Rbp, 0, AddrModeFlat},
                     .AddrStack = {context.Rsp, 0, AddrModeFlat}};
  const auto step = [&] {
    return ::StackWalk64(IMAGE_FILE_MACHINE_AMD64, process, thread, &frame, &context, nullptr,
                         ::SymFunctionTableAccess64, ::SymGetModuleBase64, nullptr);
  };
  // The first step gives the first frame again.
  for (step(); addresses.size() < most_frames && step();) addresses.push_back(frame.AddrPC.Offset);
  return addresses;
}

/// Code that a compiler in the process has made, or the near-null address of a wild call.
bool is_known_to_windows(HANDLE process, std::uint64_t address) {
  MEMORY_BASIC_INFORMATION region{};
  ::VirtualQueryEx(process, reinterpret_cast<void*>(address), &region, sizeof region);
  char byte = 0;
  return region.State == MEM_COMMIT ||
         !::ReadProcessMemory(process, reinterpret_cast<void*>(address), &byte, 1, nullptr);
}

}  // namespace

Image::Image(DWORD process)
    : process_(::OpenProcess(PROCESS_QUERY_INFORMATION | PROCESS_VM_READ, FALSE, process)) {
  std::wstring path(32768, L'\0');
  for (const HMODULE module : win32::modules_of(process_.get())) {
    MODULEINFO extent{};
    if (!::GetModuleInformation(process_.get(), module, &extent, sizeof extent) ||
        ::GetModuleFileNameExW(process_.get(), module, path.data(), path.size()) == 0)
      continue;
    const auto base = reinterpret_cast<std::uint64_t>(module);
    modules_.push_back({base, extent.SizeOfImage, win32::module_name(path.c_str()), path.c_str()});
  }
}

HANDLE Image::with_symbols() const {
  if (std::exchange(has_symbols_, true)) return process_.get();
  ::SymSetOptions(SYMOPT_DEFERRED_LOADS | SYMOPT_UNDNAME | SYMOPT_LOAD_LINES | SYMOPT_IGNORE_NT_SYMPATH |
                  SYMOPT_NO_PROMPTS | SYMOPT_FAIL_CRITICAL_ERRORS);
  ::SymInitializeW(process_.get(), nullptr, FALSE);
  for (const Module& module : modules_)
    ::SymLoadModuleExW(process_.get(), nullptr, module.path.c_str(), nullptr, module.base, module.size,
                       nullptr, 0);
  return process_.get();
}

Image::~Image() {
  const std::lock_guard lock(dbghelp);
  if (has_symbols_) ::SymCleanup(process_.get());
}

const Image::Module* Image::module_at(std::uint64_t address) const {
  const auto found = std::ranges::find_if(
      modules_, [&](const Module& module) { return address - module.base < module.size; });
  return found == modules_.end() ? nullptr : &*found;
}

std::vector<std::uint64_t> Image::addresses_in(HANDLE thread) const {
  const bool is_32_bit = win32::is_32_bit(process_.get());
  WOW64_CONTEXT narrow{.ContextFlags = WOW64_CONTEXT_CONTROL};
  CONTEXT wide{.ContextFlags = CONTEXT_FULL};
  if (!(is_32_bit ? ::Wow64GetThreadContext(thread, &narrow) : ::GetThreadContext(thread, &wide))) return {};
  const auto has_module = [&](std::uint64_t address) { return module_at(address) != nullptr; };
  // Nothing tells how to leave code without a module, but a call through a null pointer has made no frame.
  if (const std::uint64_t pc = is_32_bit ? narrow.Eip : wide.Rip; !has_module(pc) && pc >> 16 != 0)
    return {pc};
  const std::lock_guard lock(dbghelp);
  std::vector<std::uint64_t> addresses =
      is_32_bit ? follow_frame_pointers(process_.get(), narrow) : unwind(with_symbols(), thread, wide);
  addresses.erase(std::find_if_not(addresses.begin() + 1, addresses.end(), has_module), addresses.end());
  return addresses;
}

Stack Image::stack(const std::vector<std::uint64_t>& addresses) const {
  Stack stack;
  for (const std::uint64_t address : addresses)
    stack.frames.push_back(frame_at(address, !stack.frames.empty()));
  return stack;
}

Frame Image::place_of(std::uint64_t address) const {
  if (const Module* module = module_at(address)) return {module->name, address - module->base};
  return is_known_to_windows(process_.get(), address) ? Frame{.offset = address} : Frame{foreign_module};
}

Frame Image::frame_at(std::uint64_t pc, bool returns_there) const {
  Frame frame = place_of(pc);
  if (!module_at(pc) || is_runtime(frame) || is_way_in(frame)) return frame;
  const std::lock_guard lock(dbghelp);
  const std::uint64_t inside = returns_there ? pc - 1 : pc;
  const Symbol symbol(with_symbols(), inside);
  IMAGEHLP_LINEW64 line{.SizeOfStruct = sizeof line};
  DWORD distance = 0;
  const bool has_line = ::SymGetLineFromAddrW64(process_.get(), inside, &distance, &line);
  // PoCL makes each kernel a library, which holds nothing else.
  if (has_line || begins_with_quirk(QuirkKind::kernel_symbol_prefix, symbol.info.Name))
    frame.symbol = symbol.info.Name;
  if (has_line) frame.lines = {{last_part(win32::narrow(line.FileName)), line.LineNumber, frame.symbol}};
  return frame;
}

std::string Image::nearest_export(std::uint64_t address) const {
  const Module* module = module_at(address);
  std::pair<std::uint64_t, std::string> nearest;
  if (module)
    for (const auto& [name, start] : exports_of(process_.get(), module->base))
      if (start <= address && start > nearest.first) nearest = {start, name};
  return nearest.second;
}

std::uint64_t Image::find_in_layer(const char* name) const {
  for (const Module& module : modules_)
    if (module.name.starts_with("clrepro-layer")) return exports_of(process_.get(), module.base)[name];
  return 0;
}

std::vector<std::string> Image::drivers_in(const Stack& stack) const {
  std::vector<std::string> drivers = {foreign_module};
  for (const Module& module : modules_) {
    const auto frame = std::ranges::find(stack.frames, module.name, &Frame::module);
    if (frame == stack.frames.end() || is_runtime(*frame)) continue;
    if (exports_of(process_.get(), module.base).contains("clGetExtensionFunctionAddress"))
      drivers.push_back(module.name);
  }
  return drivers;
}

}  // namespace clrepro
