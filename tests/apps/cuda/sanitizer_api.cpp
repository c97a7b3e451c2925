// A stand-in for NVIDIA's libsanitizer-public.so, and for the NVRTC that compiles its patches. The test
// driver calls the product's own patches, which are compiled into this library for the host.
#include <elf.h>

#include <algorithm>
#include <cstring>
#include <string_view>
#include <utility>

#include "driver.h"

namespace {

struct Index {
  unsigned x = 0;
  unsigned y = 0;
  unsigned z = 0;
};
Index threadIdx, blockIdx, blockDim;

template <class T>
T atomicExch(T* place, T value) {
  return std::exchange(*place, value);
}
template <class T>
T atomicCAS(T* place, T expected, T value) {
  return std::exchange(*place, *place == expected ? value : *place);
}
template <class T>
void atomicMin(T* place, T value) {
  *place = std::min(*place, value);
}
template <class T>
void atomicMax(T* place, T value) {
  *place = std::max(*place, value);
}

}  // namespace

// NOLINTBEGIN(bugprone-reserved-identifier)
#define __device__
#define __noinline__
// NOLINTEND(bugprone-reserved-identifier)
#include "../../../replay/cuda/patches/patches.h"

namespace {

namespace patches = clrepro::cuda::patches;
using ptx_machine::Bits;

constexpr Bits first_instruction = 0x7f0012345600;

template <class T>
void append(std::string& bytes, const T& value) {
  bytes.append(reinterpret_cast<const char*>(&value), sizeof value);
}

/// In four bytes, as DWARF's numbers of varying length may be.
std::string varying(std::uint32_t number) {
  return {static_cast<char>(number | 0x80), static_cast<char>(number >> 7 | 0x80),
          static_cast<char>(number >> 14 | 0x80), static_cast<char>(number >> 21 & 0x7f)};
}

/// A line table of its own for one kernel, and the place of its address in it.
std::pair<std::string, std::size_t> line_table_of(const ptx_machine::Kernel& kernel) {
  using namespace std::string_literals;
  std::string files;
  std::string rows;
  unsigned line = 1;
  for (unsigned count = 0; const ptx_machine::Instruction& instruction : kernel.code) {
    const std::string& place = instruction.place;
    const std::size_t colon = place.rfind(':');
    const unsigned own = place.empty() ? 0 : std::stoi(place.substr(colon + 1));
    files += (place.empty() ? "none" : place.substr(4, colon - 4)) + "\0\0\0\0"s;
    rows += "\4" + varying(++count) + "\3" + varying(own - std::exchange(line, own)) + "\1\2\x10";
  }
  const std::string head = "\2\0\0\0\0\0\1\1\xfb\x0e\x0a\0\1\1\1\1\0\0\0\1\0"s + files + "\0\0\x09\2"s;
  const std::string rest = head + std::string(8, '\0') + rows + "\0\1\1"s;
  std::string table;
  append(table, static_cast<std::uint32_t>(rest.size()));
  return {table + rest, 4 + head.size()};
}

/// It has the lines of the module's kernels, and no code.
std::string cubin_of(const ptx_machine::Module& module) {
  std::map<std::string, std::string> sections;
  std::string& names = sections[".strtab"] = std::string(1, '\0');
  for (std::uint64_t index = 0; const auto& [name, kernel] : module.kernels) {
    const auto [table, place] = line_table_of(kernel);
    append(sections[".symtab"], Elf64_Sym{.st_name = static_cast<Elf64_Word>(names.size())});
    append(sections[".rela.debug_line"], Elf64_Rela{sections[".debug_line"].size() + place, index++ << 32});
    sections[".debug_line"] += table;
    names += name + '\0';
  }
  std::vector<Elf64_Shdr> headers(1);
  for (const auto& [name, bytes] : sections) {
    headers.push_back({.sh_name = static_cast<Elf64_Word>(names.size())});
    names += name + '\0';
  }
  std::string body;
  for (std::size_t index = 1; const auto& [name, bytes] : sections) {
    headers[index].sh_offset = sizeof(Elf64_Ehdr) + body.size();
    headers[index++].sh_size = bytes.size();
    body += bytes;
  }
  std::string cubin;
  append(cubin, Elf64_Ehdr{.e_ident = {0x7f, 'E', 'L', 'F'},
                           .e_shoff = sizeof(Elf64_Ehdr) + body.size(),
                           .e_shnum = static_cast<Elf64_Half>(headers.size()),
                           .e_shstrndx = static_cast<Elf64_Half>(
                               1 + std::distance(sections.begin(), sections.find(".strtab")))});
  cubin += body;
  for (const Elf64_Shdr& header : headers) append(cubin, header);
  return cubin;
}

bool is_for_races = false;

int observe(patches::Watch* watch, const ptx_machine::Observed& seen) {
  threadIdx = {seen.thread};
  blockIdx = {seen.block};
  blockDim = {seen.threads, 1, 1};
  const Bits instruction = first_instruction + seen.instruction * patches::instruction_size;
  const unsigned flags = (seen.reads ? patches::flag_read : 0) | (seen.writes ? patches::flag_write : 0);
  const auto* const data = reinterpret_cast<const unsigned char*>(&seen.value);
  if (is_for_races != (seen.size == 0 || seen.is_shared)) return patches::go_on;
  if (seen.size == 0) return patches::on_barrier(watch, instruction, 0, 0, 0);
  return (seen.is_shared
              ? patches::on_shared_access(watch, instruction, seen.address, seen.size, flags, data)
              : patches::on_global_access(watch, instruction, seen.address, seen.size, flags, data));
}

}  // namespace

extern "C" {

int sanitizerSubscribe(void**, void (*callback)(void*, int, unsigned, const void*), void* subscriber) {
  on_module_load = [=](CUmodule module) {
    const std::string cubin = cubin_of(*module);
    const struct {
      CUcontext context;
      CUmodule module;
      std::size_t size;
      const char* bytes;
    } loaded{nullptr, module, cubin.size(), cubin.data()};
    callback(subscriber, 3, 9, &loaded);
  };
  return 0;
}
int sanitizerEnableDomain(int, void*, int) { return 0; }
int sanitizerAddPatches(const char*, CUcontext) { return 0; }
int sanitizerPatchInstructions(int, CUmodule, const char* function) {
  is_for_races |= std::string_view(function) == "on_shared_access";
  return 0;
}
int sanitizerPatchModule(CUmodule) { return has_fault("unpatchable") ? 1 : 0; }
int sanitizerSetCallbackData(CUfunction function, patches::Watch* watch) {
  function->observer = [watch](const ptx_machine::Observed& seen) {
    return observe(watch, seen) != patches::go_on;
  };
  return 0;
}
int sanitizerGetFunctionPcAndSize(CUmodule, const char*, Bits* address, Bits*) {
  return *address = first_instruction, 0;
}

int nvrtcCreateProgram(void**, const char*, const char*, int, const char**, const char**) { return 0; }
int nvrtcCompileProgram(void*, int count, const char** options) {
  return std::ranges::count(options, options + count, std::string_view("-Xptxas=--compile-as-tools-patch")) ==
                 1
             ? 0
             : 1;
}
int nvrtcGetCUBINSize(void*, std::size_t* size) { return *size = 1, 0; }
int nvrtcGetCUBIN(void*, char*) { return 0; }

}  // extern "C"
