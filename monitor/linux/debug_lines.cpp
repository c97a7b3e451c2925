#include "monitor/linux/debug_lines.h"

#include <dwarf.h>
#include <elfutils/libdwfl.h>

#include <algorithm>
#include <array>
#include <string_view>

#include "format/limits.h"

namespace clrepro {
namespace {

bool is_system_header(std::string_view path) {
  constexpr std::array folders = {"/usr/include/", "/usr/local/include/", "/include/c++/", "/lib/gcc/",
                                  "/CL/",          "-linux/include/",     "/cuda/include/"};
  return std::ranges::any_of(folders, [&](const char* folder) { return path.find(folder) != path.npos; });
}

/// libdw's own look-up needs .debug_aranges, which clang does not write.
Dwarf_Die* unit_at(Dwfl_Module* module, std::uint64_t address, Dwarf_Addr& bias) {
  if (Dwarf_Die* unit = dwfl_module_addrdie(module, address, &bias);
      unit && dwarf_haspc(unit, address - bias) > 0)
    return unit;
  for (Dwarf_Die* unit = nullptr; (unit = dwfl_module_nextcu(module, unit, &bias)) != nullptr;)
    if (dwarf_haspc(unit, address - bias) > 0) return unit;
  return nullptr;
}

/// Adds the functions around `pc`, the innermost first. dwarf_getscopes misses those in namespaces, and a
/// lambda, which is described inside a function that does not hold its code.
bool find_functions(Dwarf_Die& parent, Dwarf_Addr pc, int depth, std::vector<Dwarf_Die>& functions) {
  constexpr int deepest = 200;
  Dwarf_Die child;
  if (depth == deepest || dwarf_child(&parent, &child) != 0) return false;
  do {
    const int tag = dwarf_tag(&child);
    const bool holds =
        (tag == DW_TAG_subprogram || tag == DW_TAG_inlined_subroutine) && dwarf_haspc(&child, pc) > 0;
    const bool inside = find_functions(child, pc, depth + 1, functions);
    if (holds) functions.push_back(child);
    if (holds || inside) return true;
  } while (dwarf_siblingof(&child, &child) == 0);
  return false;
}

Dwarf_Word number_of(Dwarf_Die& die, unsigned name) {
  Dwarf_Attribute attribute;
  Dwarf_Word number = 0;
  dwarf_formudata(dwarf_attr(&die, name, &attribute), &number);
  return number;
}

void add_line(CallSite& site, const char* path, Dwarf_Word line, const char* function) {
  if (!path || line == 0 || is_system_header(path) || site.size() == max_site_lines) return;
  const std::string_view file = path;
  site.push_back(
      {std::string(file.substr(file.rfind('/') + 1)), static_cast<unsigned>(line), function ? function : ""});
}

}  // namespace

CallSite lines_at(Dwfl_Module* module, std::uint64_t address) {
  Dwarf_Addr bias = 0;
  Dwarf_Die* const unit = unit_at(module, address, bias);
  Dwarf_Line* const row = unit ? dwarf_getsrc_die(unit, address - bias) : nullptr;
  Dwarf_Files* files = nullptr;
  int number = 0;
  if (!row || dwarf_lineno(row, &number) != 0 || dwarf_getsrcfiles(unit, &files, nullptr) != 0) return {};
  std::vector<Dwarf_Die> functions;
  find_functions(*unit, address - bias, 0, functions);

  CallSite site;
  const char* path = dwarf_linesrc(row, nullptr, nullptr);
  Dwarf_Word line = number;
  if (functions.empty()) add_line(site, path, line, nullptr);
  for (Dwarf_Die& function : functions) {
    add_line(site, path, line, dwarf_diename(&function));
    if (dwarf_tag(&function) != DW_TAG_inlined_subroutine) break;
    path = dwarf_filesrc(files, number_of(function, DW_AT_call_file), nullptr, nullptr);
    line = number_of(function, DW_AT_call_line);
  }
  return site;
}

}  // namespace clrepro
