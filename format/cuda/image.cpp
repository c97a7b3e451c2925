#include "format/cuda/image.h"

#include <elf.h>

#include <algorithm>
#include <charconv>
#include <cstring>
#include <memory>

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
  std::uint16_t kind;  ///< 1 for PTX
  std::uint16_t version;
  std::uint32_t header_size;
  std::uint64_t size;
  std::uint32_t unused[3];
  std::uint32_t architecture;
};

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
  if (!has(sizeof(Elf64_Ehdr))) return std::nullopt;
  const auto header = load<Elf64_Ehdr>(image);
  if (std::max(header.e_shoff, header.e_phoff) > largest_image) return std::nullopt;
  std::uint64_t sections = header.e_shnum;
  // A count that does not fit stands in the first section.
  if (sections == 0 && header.e_shoff != 0 && has(header.e_shoff + sizeof(Elf64_Shdr)))
    sections = std::min(load<Elf64_Shdr>(image + header.e_shoff).sh_size, largest_image);
  std::uint64_t size = std::max({sizeof header, header.e_shoff + sections * sizeof(Elf64_Shdr),
                                 header.e_phoff + std::uint64_t{header.e_phnum} * sizeof(Elf64_Phdr)});
  if (!has(size)) return std::nullopt;
  for (std::uint64_t i = 1; i < sections; ++i) {
    const auto section = load<Elf64_Shdr>(image + header.e_shoff + i * sizeof(Elf64_Shdr));
    // Some of NVIDIA's own sorts of section take no room in the file either.
    if (section.sh_type == SHT_NOBITS || section.sh_type >= SHT_LOPROC) continue;
    if (std::max(section.sh_offset, section.sh_size) > largest_image) return std::nullopt;
    size = std::max(size, section.sh_offset + section.sh_size);
  }
  return has(size) ? std::optional(size) : std::nullopt;
}

unsigned cubin_architecture(std::string_view image) {
  const auto header = load<Elf64_Ehdr>(image);
  constexpr unsigned char first_with_wide_flags = 8;
  return (header.e_ident[EI_ABIVERSION] >= first_with_wide_flags ? header.e_flags >> 8 : header.e_flags) &
         0xff;
}

unsigned ptx_architecture(std::string_view text) {
  const std::size_t name = text.find("sm_", text.find(".target"));
  unsigned architecture = 0;
  if (name != text.npos) std::from_chars(text.data() + name + 3, text.data() + text.size(), architecture);
  return architecture;
}

}  // namespace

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
    parts.push_back({entry.kind == 1, entry.architecture, rest.substr(0, entry.header_size + entry.size)});
    rest.remove_prefix(parts.back().bytes.size());
  }
  return parts;
}

std::string describe_parts(const std::vector<ImagePart>& parts) {
  std::vector<std::pair<bool, unsigned>> sorts;
  sorts.reserve(parts.size());
  for (const ImagePart& part : parts) sorts.emplace_back(part.is_ptx, part.architecture);
  std::ranges::sort(sorts);
  sorts.erase(std::unique(sorts.begin(), sorts.end()), sorts.end());
  std::string text;
  for (const auto& [is_ptx, architecture] : sorts)
    text.append(text.empty() ? "" : ", ")
        .append(is_ptx ? "PTX for sm_" : "sm_")
        .append(std::to_string(architecture));
  return text;
}

std::string fatbin_of(std::string_view fatbin, const ImagePart& part) {
  auto header = load<FatbinHeader>(fatbin);
  header.header_size = sizeof header;
  header.size = part.bytes.size();
  return std::string(reinterpret_cast<const char*>(&header), sizeof header).append(part.bytes);
}

std::string_view file_ending(std::string_view image) {
  return magic_of(image) == elf_magic ? "cubin" : magic_of(image) == fatbin_magic ? "fatbin" : "ptx";
}

}  // namespace clrepro::cuda
