#include "format/cuda/cubin_lines.h"

#include <algorithm>
#include <array>
#include <utility>
#include <vector>

#include "format/cuda/image.h"

namespace clrepro::cuda {
namespace {

/// Past its end it gives zeros.
class DwarfBytes {
 public:
  explicit DwarfBytes(std::string_view bytes) : rest_(bytes) {}

  bool is_done() const { return rest_.empty(); }
  std::string_view take(std::uint64_t size) {
    const std::string_view taken = rest_.substr(0, std::min<std::uint64_t>(size, rest_.size()));
    rest_.remove_prefix(taken.size());
    return taken;
  }
  std::uint64_t fixed(std::size_t size) {
    std::uint64_t number = 0;
    take(size).copy(reinterpret_cast<char*>(&number), size);
    return number;
  }
  std::uint64_t varying(bool is_signed = false) {
    std::uint64_t number = 0;
    for (unsigned shift = 7; shift < 64; shift += 7) {
      const std::uint64_t byte = fixed(1);
      number |= (byte & 0x7f) << (shift - 7);
      if (byte < 0x80) return is_signed && byte >= 0x40 ? number | ~std::uint64_t{0} << shift : number;
    }
    return number;
  }
  std::string_view text() {
    const std::string_view found = take(rest_.find('\0'));
    take(1);
    return found;
  }

 private:
  std::string_view rest_;
};

struct LineTableHeader {
  std::uint64_t instruction_size = 1;
  std::int64_t line_base = 0;
  std::uint64_t line_range = 1;
  std::string_view operand_counts;  ///< of the standard opcodes
  std::vector<std::string> paths = {""};
};

LineTableHeader header_of(DwarfBytes table) {
  LineTableHeader header;
  table.take(4 + 2 + 4);
  header.instruction_size = table.fixed(1);
  table.take(1);
  header.line_base = static_cast<std::int64_t>(table.fixed(1) ^ 0x80) - 0x80;
  header.line_range = std::max<std::uint64_t>(table.fixed(1), 1);
  header.operand_counts = table.take(table.fixed(1) - 1);
  constexpr std::size_t longest_folder = 4096;
  std::vector<std::string_view> folders = {""};
  for (std::string_view folder = table.text(); !folder.empty(); folder = table.text())
    folders.push_back(folder.substr(0, longest_folder));
  for (std::string_view name = table.text(); !name.empty(); name = table.text()) {
    const std::uint64_t folder = table.varying();
    header.paths.push_back(std::string(folder < folders.size() ? folders[folder] : "") + '/' +
                           std::string(name));
    table.varying();
    table.varying();
  }
  return header;
}

struct LineRow {
  std::uint64_t address = 0;
  std::uint64_t file = 1;
  std::uint64_t line = 1;
  std::uint64_t caller = 0;  ///< of inlined code, the number of an earlier row; they count from one
};

/// Of one function, up to the last that is not behind the address. None if the function ends before that.
std::vector<LineRow> rows_up_to(DwarfBytes program, const LineTableHeader& header, std::uint64_t address) {
  enum : std::uint8_t {
    extended,
    copy,
    advance_address,
    advance_line,
    set_file,
    add_constant = 8,
    add_fixed
  };
  enum : std::uint8_t { end_sequence = 1, inlined_call = 144 };
  const std::uint64_t first_special = header.operand_counts.size() + 1;
  std::vector<LineRow> rows;
  for (LineRow row; row.address <= address;) {
    if (program.is_done()) return {};
    const std::uint64_t opcode = program.fixed(1);
    if (opcode >= first_special) {
      row.address += (opcode - first_special) / header.line_range * header.instruction_size;
      row.line += header.line_base + (opcode - first_special) % header.line_range;
    } else if (opcode == extended) {
      DwarfBytes operands(program.take(program.varying()));
      const std::uint64_t operation = operands.fixed(1);
      if (operation == end_sequence) return {};
      if (operation == inlined_call) row.caller = operands.varying();
    } else if (opcode == advance_address) {
      row.address += program.varying() * header.instruction_size;
    } else if (opcode == advance_line) {
      row.line += program.varying(true);
    } else if (opcode == set_file) {
      row.file = program.varying();
    } else if (opcode == add_constant) {
      row.address += (255 - first_special) / header.line_range * header.instruction_size;
    } else if (opcode == add_fixed) {
      row.address += program.fixed(2);
    } else {
      for (char left = header.operand_counts[opcode - 1]; left > 0; --left) program.varying();
    }
    if ((opcode == copy || opcode >= first_special) && row.address <= address) rows.push_back(row);
  }
  return rows;
}

/// Where in the line table the function's first address stands.
std::optional<std::uint64_t> relocation_for(std::string_view cubin, std::string_view function) {
  const CubinSymbols symbols(cubin);
  for (const auto& [section, addend_size] : {std::pair(".rela.debug_line", 8), {".rel.debug_line", 0}})
    for (DwarfBytes relocations(section_of_cubin(cubin, section)); !relocations.is_done();
         relocations.take(addend_size)) {
      const std::uint64_t place = relocations.fixed(8);
      if (symbols.name_of(relocations.fixed(8) >> 32) == function) return place;
    }
  return std::nullopt;
}

bool is_library_file(std::string_view path) {
  constexpr std::array folders = {"-linux/include/", "/cuda/include/", "/include/c++/", "-packages/triton/",
                                  "-packages/nvidia/"};
  return std::ranges::any_of(folders, [&](const char* folder) { return path.find(folder) != path.npos; });
}

}  // namespace

bool has_lines(std::string_view cubin) { return !section_of_cubin(cubin, ".debug_line").empty(); }

std::optional<CubinLine> line_in_cubin(std::string_view cubin, std::string_view function,
                                       std::uint64_t offset) {
  const std::string_view tables = section_of_cubin(cubin, ".debug_line");
  const auto place = relocation_for(cubin, function);
  if (!place || *place >= tables.size()) return std::nullopt;
  // A linked cubin has a table for each of its files.
  std::uint64_t begin = 0;
  const auto end_of_table = [&] { return begin + 4 + DwarfBytes(tables.substr(begin)).fixed(4); };
  while (end_of_table() <= *place) begin = end_of_table();
  const LineTableHeader header = header_of(DwarfBytes(tables.substr(begin)));
  DwarfBytes program(tables.substr(*place));
  program.take(sizeof(std::uint64_t));
  const std::vector<LineRow> rows = rows_up_to(program, header, offset);
  for (std::uint64_t number = rows.size(); number > 0;) {
    const LineRow& row = rows[number - 1];
    if (row.file >= header.paths.size()) break;
    const std::string& path = header.paths[row.file];
    if (row.caller == 0 || row.caller >= number || !is_library_file(path))
      return CubinLine{path.substr(path.rfind('/') + 1), static_cast<unsigned>(row.line)};
    number = row.caller;
  }
  return std::nullopt;
}

}  // namespace clrepro::cuda
