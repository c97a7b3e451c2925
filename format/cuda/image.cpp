#include "format/cuda/image.h"

#include <algorithm>
#include <charconv>
#include <cstring>
#include <tuple>

namespace clrepro::cuda {
namespace {

constexpr std::uint32_t fatbin_magic = 0xBA55ED50;
constexpr std::uint32_t elf_magic = 0x464C457F;
/// No sum of two such sizes overflows.
constexpr std::uint64_t largest_image = std::uint64_t{1} << 40;

struct FatbinHeader {
  std::uint32_t magic;
  std::uint16_t version;
  std::uint16_t header_size;
  std::uint64_t size;
};

/// How each entry of a fatbin begins.
struct FatbinEntry {
  std::uint16_t kind;  ///< 1 for PTX, 2 for a cubin
  std::uint16_t version;
  std::uint32_t header_size;
  std::uint64_t size;
  std::uint32_t packed_size;
  std::uint32_t unused[2];
  std::uint32_t architecture;
  std::uint64_t name;
  std::uint64_t flags;
  std::uint64_t reserved;
  std::uint64_t unpacked_size;

  bool has_flag(int bit) const { return (flags >> bit & 1) != 0; }
  char variant() const { return has_flag(20) ? 'a' : has_flag(21) ? 'f' : '\0'; }
};

struct ElfHeader {
  std::uint8_t identity[8];
  std::uint8_t abi_version;
  std::uint8_t unused[23];
  std::uint64_t segments;  ///< this and the next are offsets
  std::uint64_t sections;
  std::uint32_t flags;
  std::uint16_t size;
  std::uint16_t segment_size;
  std::uint16_t segment_count;
  std::uint16_t section_size;
  std::uint16_t section_count;
  std::uint16_t names;
};

struct ElfSection {
  std::uint32_t name;
  std::uint32_t type;
  std::uint64_t unused[2];
  std::uint64_t offset;
  std::uint64_t size;
  std::uint64_t more[3];
};

struct ElfSymbol {
  std::uint32_t name;
  std::uint8_t type_and_binding;
  std::uint8_t other;
  std::uint16_t section;
  std::uint64_t unused[2];

  bool is_kernel() const {
    constexpr unsigned function_type = 2;
    constexpr unsigned nvidias_entry_flag = 0x10;
    return (type_and_binding & 0xf) == function_type && (other & nvidias_entry_flag) != 0;
  }
};

constexpr std::uint64_t elf_segment_size = 56;
constexpr std::uint32_t section_without_bytes = 8;
constexpr std::uint32_t first_processor_section = 0x70000000;

template <class T>
T load(const char* bytes) {
  T value;
  std::memcpy(&value, bytes, sizeof value);
  return value;
}

template <class T>
T load(std::string_view bytes) {
  T value{};
  bytes.copy(reinterpret_cast<char*>(&value), sizeof value);
  return value;
}

std::uint32_t magic_of(std::string_view image) { return image.size() < 4 ? 0 : load<std::uint32_t>(image); }

std::optional<std::uint64_t> cubin_size(const char* image, const std::function<bool(std::uint64_t)>& has) {
  if (!has(sizeof(ElfHeader))) return std::nullopt;
  const auto header = load<ElfHeader>(image);
  if (std::max(header.sections, header.segments) > largest_image) return std::nullopt;
  std::uint64_t sections = header.section_count;
  // A count that does not fit stands in the first section.
  if (sections == 0 && header.sections != 0 && has(header.sections + sizeof(ElfSection)))
    sections = std::min(load<ElfSection>(image + header.sections).size, largest_image);
  std::uint64_t size =
      std::max<std::uint64_t>({sizeof header, header.sections + sections * sizeof(ElfSection),
                               header.segments + std::uint64_t{header.segment_count} * elf_segment_size});
  if (!has(size)) return std::nullopt;
  for (std::uint64_t i = 1; i < sections; ++i) {
    const auto section = load<ElfSection>(image + header.sections + i * sizeof(ElfSection));
    // Some of NVIDIA's own sorts of section take no room in the file either.
    if (section.type == section_without_bytes || section.type >= first_processor_section) continue;
    if (std::max(section.offset, section.size) > largest_image) return std::nullopt;
    size = std::max(size, section.offset + section.size);
  }
  return has(size) ? std::optional(size) : std::nullopt;
}

unsigned cubin_architecture(std::string_view image) {
  const auto header = load<ElfHeader>(image);
  constexpr unsigned char first_with_widflags = 8;
  return (header.abi_version >= first_with_widflags ? header.flags >> 8 : header.flags) & 0xff;
}

std::string_view bytes_from(std::string_view bytes, std::uint64_t offset) {
  return bytes.substr(std::min<std::uint64_t>(offset, bytes.size()));
}

std::string_view name_at(std::string_view names, std::uint64_t offset) {
  const std::string_view rest = bytes_from(names, offset);
  return rest.substr(0, rest.find('\0'));
}

ElfSection section_header(std::string_view cubin, std::uint64_t index) {
  const std::string_view headers = bytes_from(cubin, load<ElfHeader>(cubin).sections);
  return load<ElfSection>(bytes_from(headers, index * sizeof(ElfSection)));
}

std::string_view section_bytes(std::string_view cubin, std::uint64_t index) {
  const ElfSection section = section_header(cubin, index);
  return bytes_from(cubin, section.offset).substr(0, std::min<std::uint64_t>(section.size, cubin.size()));
}

unsigned ptx_architecture(std::string_view text) {
  return architecture_named(text.substr(std::min(text.find(".target"), text.size())));
}

}  // namespace

unsigned architecture_named(std::string_view text) {
  const std::size_t name = text.find("sm_");
  unsigned architecture = 0;
  if (name != text.npos) std::from_chars(text.data() + name + 3, text.data() + text.size(), architecture);
  return architecture;
}

std::optional<std::uint64_t> image_size(const char* image, const std::function<bool(std::uint64_t)>& has) {
  const std::uint32_t magic = has(4) ? load<std::uint32_t>(image) : 0;
  if (magic == elf_magic) return cubin_size(image, has);
  if (magic == fatbin_magic) {
    if (!has(sizeof(FatbinHeader))) return std::nullopt;
    const auto header = load<FatbinHeader>(image);
    const std::uint64_t size = header.header_size + header.size;
    const bool is_sound = header.header_size >= sizeof header && header.size <= largest_image && has(size);
    return is_sound ? std::optional(size) : std::nullopt;
  }
  constexpr std::uint64_t smallest_page = 4096;
  for (std::uint64_t size = 0;;) {
    const std::uint64_t to_page_end =
        smallest_page - reinterpret_cast<std::uint64_t>(image + size) % smallest_page;
    const std::uint64_t step = has(size + to_page_end) ? to_page_end : 1;
    if (!has(size + step)) return std::nullopt;
    if (const void* end = std::memchr(image + size, 0, step))
      return static_cast<const char*>(end) - image + 1;
    size += step;
  }
}

std::optional<std::vector<ImagePart>> parts_of(std::string_view image) {
  const auto size = image_size(std::to_address(image.begin()),
                               [&](std::uint64_t wanted) { return wanted <= image.size(); });
  if (!size) return std::nullopt;
  if (magic_of(image) == elf_magic) return std::vector{ImagePart{false, cubin_architecture(image), image}};
  if (magic_of(image) != fatbin_magic) return std::vector{ImagePart{true, ptx_architecture(image), image}};
  std::vector<ImagePart> parts;
  for (std::string_view rest = image.substr(0, *size).substr(load<FatbinHeader>(image).header_size);
       !rest.empty();) {
    if (rest.size() < sizeof(FatbinEntry) || parts.size() == most_image_parts) return std::nullopt;
    const auto entry = load<FatbinEntry>(rest);
    if (entry.header_size < sizeof entry || entry.size > rest.size() ||
        entry.header_size > rest.size() - entry.size)
      return std::nullopt;
    const std::string_view bytes = rest.substr(0, entry.header_size + entry.size);
    if (entry.kind <= 2) parts.push_back({entry.kind == 1, entry.architecture, bytes, entry.variant()});
    rest.remove_prefix(bytes.size());
  }
  return parts;
}

bool ImagePart::runs_on(unsigned gpu) const {
  if (variant == 'a') return architecture == gpu;
  return architecture <= gpu && ((is_ptx && variant == 0) || architecture / 10 == gpu / 10);
}

PartContents contents_of(const ImagePart& part_of_fatbin) {
  using enum PartContents::Packing;
  const auto entry = load<FatbinEntry>(part_of_fatbin.bytes);
  const std::string_view bytes = part_of_fatbin.bytes.substr(entry.header_size);
  if (!entry.has_flag(13) && !entry.has_flag(15)) return {none, bytes, bytes.size()};
  return {entry.has_flag(15) ? zstd : lz4, bytes.substr(0, entry.packed_size), entry.unpacked_size};
}

std::string describe_parts(const std::vector<ImagePart>& parts) {
  std::vector<std::tuple<bool, unsigned, char>> sorts;
  sorts.reserve(parts.size());
  for (const ImagePart& part : parts) sorts.emplace_back(part.is_ptx, part.architecture, part.variant);
  std::ranges::sort(sorts);
  sorts.erase(std::unique(sorts.begin(), sorts.end()), sorts.end());
  std::string text;
  for (const auto& [is_ptx, architecture, variant] : sorts)
    text.append(text.empty() ? "" : ", ")
        .append(is_ptx ? "PTX for sm_" : "sm_")
        .append(std::to_string(architecture))
        .append(variant == 0 ? 0 : 1, variant);
  return text;
}

std::string fatbin_of(std::string_view fatbin, const ImagePart& part) {
  auto header = load<FatbinHeader>(fatbin);
  header.header_size = sizeof header;
  header.size = part.bytes.size();
  return std::string(reinterpret_cast<const char*>(&header), sizeof header).append(part.bytes);
}

std::string fatbin_with_contents(std::string_view fatbin, const ImagePart& part, std::string_view bytes) {
  constexpr std::uint64_t alignment = 8;
  auto entry = load<FatbinEntry>(part.bytes);
  entry.size = (bytes.size() + alignment - 1) / alignment * alignment;
  if (contents_of(part).packing != PartContents::Packing::none) entry.packed_size = bytes.size();
  std::string whole(part.bytes.substr(0, entry.header_size));
  std::memcpy(whole.data(), &entry, sizeof entry);
  whole.append(bytes).resize(entry.header_size + entry.size);
  return fatbin_of(fatbin, {.bytes = whole});
}

std::string_view section_of_cubin(std::string_view cubin, std::string_view name) {
  if (magic_of(cubin) != elf_magic) return {};
  const auto header = load<ElfHeader>(cubin);
  const std::string_view names = section_bytes(cubin, header.names);
  for (std::uint64_t i = 1; i < header.section_count; ++i)
    if (name_at(names, section_header(cubin, i).name) == name) return section_bytes(cubin, i);
  return {};
}

CubinSymbols::CubinSymbols(std::string_view cubin)
    : entries(section_of_cubin(cubin, ".symtab")), names(section_of_cubin(cubin, ".strtab")) {}

std::string_view CubinSymbols::name_of(std::uint64_t index) const {
  return name_at(names, load<ElfSymbol>(bytes_from(entries, index * sizeof(ElfSymbol))).name);
}

std::vector<CubinKernel> kernels_of_cubin(std::string_view cubin) {
  const CubinSymbols symbols(cubin);
  std::vector<CubinKernel> kernels;
  for (std::size_t index = 0; index < symbols.entries.size() / sizeof(ElfSymbol); ++index) {
    const auto symbol = load<ElfSymbol>(symbols.entries.substr(index * sizeof(ElfSymbol)));
    if (symbol.is_kernel() && symbol.section != 0 && symbol.section < load<ElfHeader>(cubin).section_count)
      kernels.push_back({symbols.name_of(index), section_bytes(cubin, symbol.section)});
  }
  return kernels;
}

std::string_view file_ending(std::string_view image) {
  return magic_of(image) == elf_magic ? "cubin" : magic_of(image) == fatbin_magic ? "fatbin" : "ptx";
}

}  // namespace clrepro::cuda
