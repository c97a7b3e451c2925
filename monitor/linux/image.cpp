#include "monitor/linux/image.h"

#include <cxxabi.h>
#include <elf.h>
#include <elfutils/libdwfl.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/user.h>
#include <unistd.h>

#include <algorithm>
#include <cinttypes>
#include <set>

#include "monitor/linux/debug_lines.h"
#include "monitor/linux/landmark.h"
#include "monitor/linux/proc.h"

namespace clrepro {
namespace {

constexpr std::size_t max_frames = 96;
constexpr std::size_t max_symbol = 200;
constexpr std::string_view deleted = " (deleted)";

int find_elf(Dwfl_Module* module, void** data, const char* name, Dwarf_Addr base, char** file, Elf** elf) {
  // libdw would leave the file open in the programs that other threads start.
  const int fd = ::open(name, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  return fd >= 0 ? fd : dwfl_linux_proc_find_elf(module, data, name, base, file, elf);
}

int no_debuginfo(Dwfl_Module*, void**, const char*, Dwarf_Addr, const char*, const char*, GElf_Word, char**) {
  return -1;
}

constexpr Dwfl_Callbacks callbacks = {.find_elf = find_elf, .find_debuginfo = no_debuginfo};

std::string module_name(std::string_view path) {
  if (path.starts_with("[vdso")) return "[vdso]";
  if (path.ends_with(deleted)) path.remove_suffix(deleted.size());
  return std::string(path.substr(path.rfind('/') + 1));
}

std::string demangle(const char* symbol) {
  const std::unique_ptr<char, void (*)(void*)> plain(
      std::string_view(symbol).starts_with("_Z") ? abi::__cxa_demangle(symbol, nullptr, nullptr, nullptr)
                                                 : nullptr,
      std::free);
  const std::string_view name = plain ? plain.get() : symbol;
  return std::string(name.substr(0, std::min(name.find('@'), max_symbol)));
}

std::size_t read_memory(pid_t thread, std::uint64_t address, void* into, std::size_t size) {
  const iovec local{into, size};
  const iovec remote{reinterpret_cast<void*>(address), size};
  return std::max<ssize_t>(::process_vm_readv(thread, &local, 1, &remote, 1, 0), 0);
}

}  // namespace

Registers read_registers(pid_t thread) {
  user_regs_struct all{};
  iovec into{&all, sizeof all};
  ::ptrace(PTRACE_GETREGSET, thread, NT_PRSTATUS, &into);
#if defined(__x86_64__)
  return {all.rip, all.rsp, all.fs_base, all.orig_rax};
#elif defined(__aarch64__)
  std::uint64_t thread_pointer = 0;
  into = {&thread_pointer, sizeof thread_pointer};
  ::ptrace(PTRACE_GETREGSET, thread, NT_ARM_TLS, &into);
  return {all.pc, all.sp, thread_pointer, all.regs[8]};
#else
#error "read_registers knows x86-64 and AArch64"
#endif
}

Image::Image(pid_t thread) : thread_(thread), dwfl_(dwfl_begin(&callbacks), dwfl_end) {
  const std::string maps = read_text(fmt::format("/proc/{}/maps", thread));
  for (const std::string_view view : split(maps, '\n')) {
    const std::string line(view);
    Mapping mapping{.access = "----"};
    int path = 0;
    if (std::sscanf(line.c_str(), "%" SCNx64 "-%" SCNx64 " %4c %" SCNx64 " %*s %*s %n", &mapping.begin,
                    &mapping.end, mapping.access.data(), &mapping.offset, &path) != 4)
      continue;
    mapping.path = line.substr(path);
    is_player_ = is_player_ || module_name(mapping.path) == "clrepro-player";
    mappings_.push_back(std::move(mapping));
  }
  report_modules();
  dwfl_linux_proc_attach(dwfl_.get(), thread, true);
}

// libdw's own reader of the map takes a library for one module with a second, plain mapping of its file,
// such as Rust makes to print a backtrace, and then gets every offset wrong.
void Image::report_modules() {
  const std::uint64_t page = ::getpagesize();
  const auto continues = [&](const Mapping& before, const Mapping& after) {
    return before.path == after.path && before.end == after.begin &&
           (before.access == "---p" || before.offset + (before.end - before.begin) <= after.offset + page);
  };
  for (std::size_t first = 0, last = 0; first < mappings_.size(); first = ++last) {
    bool code = mappings_[first].access[2] == 'x';
    while (last + 1 < mappings_.size() && continues(mappings_[last], mappings_[last + 1]))
      code |= mappings_[++last].access[2] == 'x';
    const std::string& path = mappings_[first].path;
    if (!code || !(path.starts_with('/') || path == "[vdso]") || path.starts_with("/memfd:")) continue;
    // The process may live in a sandbox, with files of its own.
    const std::string name =
        path == "[vdso]" ? fmt::format("[vdso: {}]", thread_) : fmt::format("/proc/{}/root{}", thread_, path);
    dwfl_report_module(dwfl_.get(), name.c_str(), mappings_[first].begin, mappings_[last].end);
  }
  dwfl_report_end(dwfl_.get(), nullptr, nullptr);
}

Frame Image::frame_at(std::uint64_t pc, bool returns_there) const {
  // A call that never returns can be the last instruction of its function.
  const std::uint64_t inside = pc - (returns_there ? 1 : 0);
  Dwfl_Module* const module = dwfl_addrmodule(dwfl_.get(), inside);
  Dwarf_Addr begin = 0;
  Dwarf_Addr end = 0;
  const char* const path =
      dwfl_module_info(module, nullptr, &begin, &end, nullptr, nullptr, nullptr, nullptr);
  if (!path || inside < begin || inside >= end) return {.offset = pc};
  GElf_Off offset = 0;
  GElf_Sym symbol{};
  const char* const name = dwfl_module_addrinfo(module, inside, &offset, &symbol, nullptr, nullptr, nullptr);
  Frame frame{module_name(path), pc - begin, name && offset < symbol.st_size ? demangle(name) : ""};
  if (!is_player_ && !frame.module.starts_with("libclrepro")) frame.lines = lines_at(module, inside);
  return frame;
}

Stack Image::stack(pid_t thread) {
  std::vector<std::pair<Dwarf_Addr, bool>> places;
  const auto note = [](Dwfl_Frame* frame, void* data) -> int {
    auto& found = *static_cast<decltype(places)*>(data);
    Dwarf_Addr pc = 0;
    bool interrupted = false;
    if (!dwfl_frame_pc(frame, &pc, &interrupted)) return DWARF_CB_ABORT;
    found.emplace_back(pc, !interrupted);
    return found.size() < max_frames ? DWARF_CB_OK : DWARF_CB_ABORT;
  };
  dwfl_getthread_frames(dwfl_.get(), thread, note, &places);
  if (places.empty()) places.emplace_back(read_registers(thread).pc, false);
  Stack stack{.thread = read_text(fmt::format("/proc/{}/comm", thread))};
  for (const auto& [pc, returns_there] : places) stack.frames.push_back(frame_at(pc, returns_there));
  return stack;
}

void Image::add_landmarks(Stack& stack) const {
  constexpr std::size_t most_landmarks = 24;
  for (std::size_t i = 0; i < std::min(stack.frames.size(), most_landmarks); ++i) {
    Frame& frame = stack.frames[i];
    const auto code = std::ranges::find_if(mappings_, [&](const Mapping& mapping) {
      return mapping.access[2] == 'x' && module_name(mapping.path) == frame.module;
    });
    if (!frame.symbol.empty() || frame.module.empty() || code == mappings_.end()) continue;
    Dwfl_Module* const module = dwfl_addrmodule(dwfl_.get(), code->begin);
    Dwarf_Addr begin = 0;
    Dwarf_Addr bias = 0;
    dwfl_module_info(module, nullptr, &begin, nullptr, nullptr, nullptr, nullptr, nullptr);
    if (Elf* const elf = dwfl_module_getelf(module, &bias))
      frame.landmark = landmark_at(elf, begin + frame.offset - bias - (i == 0 ? 0 : 1));
  }
}

std::uint64_t Image::find_symbol(std::string_view module, std::string_view name) const {
  for (const Mapping& mapping : mappings_) {
    if (mapping.access[2] != 'x' || module_name(mapping.path) != module) continue;
    Dwfl_Module* const found = dwfl_addrmodule(dwfl_.get(), mapping.begin);
    const int count = dwfl_module_getsymtab(found);
    for (int i = 0; i < count; ++i) {
      GElf_Sym symbol{};
      GElf_Addr address = 0;
      const char* const text =
          dwfl_module_getsym_info(found, i, &symbol, &address, nullptr, nullptr, nullptr);
      if (text && symbol.st_shndx != SHN_UNDEF && name == text) return address;
    }
  }
  return 0;
}

std::vector<std::string> Image::modules() const {
  std::set<std::string> names;
  for (const Mapping& mapping : mappings_)
    if (mapping.access[2] == 'x' && mapping.path.starts_with('/')) names.insert(module_name(mapping.path));
  return {names.begin(), names.end()};
}

bool Image::is_wine() const { return std::ranges::count(modules(), "ntdll.so") != 0; }

std::vector<std::string> Image::drivers_in(const Stack& stack) const {
  std::set<std::string> modules;
  for (const Frame& frame : stack.frames)
    if (!frame.module.empty()) modules.insert(frame.module);
  std::erase_if(modules,
                [&](auto& module) { return find_symbol(module, "clGetExtensionFunctionAddress") == 0; });
  return {modules.begin(), modules.end()};
}

bool Image::holds_text(std::string_view module, std::string_view text) const {
  return std::ranges::any_of(mappings_, [&](const Mapping& mapping) {
    if (!mapping.access.starts_with("r-") || module_name(mapping.path) != module) return false;
    std::string bytes(mapping.end - mapping.begin, '\0');
    read_memory(thread_, mapping.begin, bytes.data(), bytes.size());
    return bytes.find(text) != std::string::npos;
  });
}

std::vector<std::uint64_t> Image::return_addresses(pid_t thread, std::uint64_t sp) const {
  std::vector<std::uint64_t> words(512);
  read_memory(thread, sp, words.data(), words.size() * sizeof(std::uint64_t));
  std::erase_if(words, [&](std::uint64_t word) {
    const auto mapping = std::ranges::upper_bound(mappings_, word, {}, &Mapping::end);
    return mapping == mappings_.end() || word < mapping->begin || mapping->access[2] != 'x';
  });
  return words;
}

std::string Image::abort_message() const {
  // __abort_msg points at an unsigned size and the text, in a page of their own.
  std::uint64_t message = 0;
  read_memory(thread_, find_symbol("libc.so.6", "__abort_msg"), &message, sizeof message);
  std::string text(2000, '\0');
  if (message != 0) read_memory(thread_, message + sizeof(unsigned), text.data(), text.size());
  text.resize(std::min(text.find('\0'), text.size()));
  return text;
}

bool Image::overflowed(const Registers& registers, std::uint64_t address, bool main_thread) const {
  // glibc keeps a thread's descriptor at the top of its stack. A large frame can leap over the guard page, so
  // the fault is anywhere between the stack pointer and the stack.
  const auto stack = std::ranges::find_if(mappings_, [&](const Mapping& mapping) {
    return main_thread ? mapping.path == "[stack]"
                       : mapping.begin <= registers.thread_pointer && registers.thread_pointer < mapping.end;
  });
  constexpr std::uint64_t probe_reach = 64 << 10;
  return stack != mappings_.end() && address < stack->begin && address + probe_reach >= registers.sp;
}

}  // namespace clrepro
