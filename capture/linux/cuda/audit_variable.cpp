#include "capture/linux/cuda/audit_variable.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <gelf.h>

#include <algorithm>
#include <array>
#include <ranges>

#include "base/files.h"
#include "base/text.h"
#include "capture/variables.h"

namespace clrepro {
namespace {

/// Without a driver there is no CUDA to record, and the application's loader is left alone.
bool has_cuda_driver() {
  namespace fs = std::filesystem;
  std::error_code ignored;
  for (const auto folder : std::views::split(variable::text("LD_LIBRARY_PATH"), ':'))
    if (fs::exists(fs::path(folder.begin(), folder.end()) / "libcuda.so.1", ignored)) return true;
  return std::ranges::any_of(std::array{"/dev/nvidiactl", "/dev/dxg", "/dev/nvmap"},
                             [&](const char* node) { return fs::exists(node, ignored); });
}

/// ThreadSanitizer crashes in the loader's early calloc, or like LeakSanitizer finds no room for its
/// thread-local variables.
bool has_sanitizer_that_fails_under_audit(const std::string& command) {
  const std::filesystem::path program = command.find('/') == std::string::npos
                                            ? find_program({command}).value_or("")
                                            : std::filesystem::path(command);
  const Descriptor file(::open(program.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  elf_version(EV_CURRENT);
  const std::unique_ptr<Elf, int (*)(Elf*)> elf(elf_begin(file.get(), ELF_C_READ_MMAP, nullptr), elf_end);
  for (Elf_Scn* section = nullptr; elf && (section = elf_nextscn(elf.get(), section));) {
    GElf_Shdr header{};
    if (!gelf_getshdr(section, &header) || header.sh_type != SHT_DYNSYM) continue;
    GElf_Sym symbol{};
    for (int i = 0; gelf_getsym(elf_getdata(section, nullptr), i, &symbol); ++i) {
      const char* const text = elf_strptr(elf.get(), header.sh_link, symbol.st_name);
      const std::string_view name = text ? text : "";
      if (name == "__tsan_init" || (name == "__lsan_init" && symbol.st_shndx == SHN_UNDEF)) return true;
    }
  }
  return false;
}

}  // namespace

void add_cuda_layer(Launch& launch) {
  const auto audit = find_shipped_file("libclrepro-cuda-audit.so");
  if (!audit || !has_cuda_driver() || variable::text("LD_AUDIT").find(audit->native()) != std::string::npos)
    return;
  if (has_sanitizer_that_fails_under_audit(launch.argv.front()))
    return warn(
        fmt::format("{} is built with -fsanitize=thread or leak, and could not start under LD_AUDIT, so no "
                    "CUDA call is recorded",
                    printable(launch.argv.front())));
  launch.environment["LD_AUDIT"] = variable::is_set("LD_AUDIT")
                                       ? fmt::format("{}:{}", variable::text("LD_AUDIT"), audit->string())
                                       : audit->string();
  // Under LD_AUDIT, glibc fixes the room for thread-local variables before it has seen the program's
  // libraries, and jemalloc's do not fit. Each thread's stack pays for more, so it is only 4 KiB. The last
  // setting holds.
  const std::string room = "glibc.rtld.optional_static_tls=4608";
  launch.environment["GLIBC_TUNABLES"] = variable::is_set("GLIBC_TUNABLES")
                                             ? fmt::format("{}:{}", room, variable::text("GLIBC_TUNABLES"))
                                             : room;
}

}  // namespace clrepro
