#include "monitor/linux/landmark.h"

#include <fmt/format.h>
#include <gelf.h>

#include <algorithm>
#include <cstring>
#include <optional>
#include <set>
#include <string_view>
#include <vector>

#include "format/api/token.h"

namespace clrepro {
namespace {

/// Zero beyond the end.
std::int64_t number_in_bytes(std::string_view bytes, std::uint64_t offset = 0) {
  std::int32_t number = 0;
  if (offset < bytes.size() && bytes.size() - offset >= sizeof number)
    std::memcpy(&number, bytes.data() + offset, sizeof number);
  return number;
}

struct FunctionCode {
  std::uint64_t address = 0;
  std::string_view bytes;
};

/// A file by the addresses that it is loaded at.
class LoadedFile {
 public:
  explicit LoadedFile(Elf* elf) {
    std::size_t size = 0;
    if (const char* const bytes = elf_rawfile(elf, &size)) file_ = {bytes, size};
    GElf_Phdr segment{};
    for (int i = 0; gelf_getphdr(elf, i, &segment); ++i) {
      if (segment.p_type == PT_GNU_EH_FRAME) unwinding_ = segment.p_vaddr;
      if (segment.p_type != PT_LOAD) continue;
      segments_.push_back(segment);
      end_ = std::max<std::uint64_t>(end_, segment.p_vaddr + segment.p_memsz);
    }
  }

  bool holds(std::uint64_t address) const { return address < end_; }

  /// To the end of its segment.
  std::string_view bytes_at(std::uint64_t address) const {
    for (const GElf_Phdr& segment : segments_)
      if (const std::uint64_t into = address - segment.p_vaddr;
          into < segment.p_filesz && segment.p_offset + into < file_.size())
        return file_.substr(segment.p_offset + into, segment.p_filesz - into);
    return {};
  }

  // Stripping leaves .eh_frame_hdr in place: a version and three encodings, a pointer, a count, and sorted
  // pairs of a function's start and its description, both relative to the header. libdw would give only the
  // range of one unwinding rule.
  std::optional<FunctionCode> function_around(std::uint64_t address) const {
    constexpr std::int64_t usual_encodings = 0x3b031b01;
    const std::string_view table = bytes_at(unwinding_);
    if (number_in_bytes(table) != usual_encodings) return std::nullopt;
    const auto start_of = [&](std::int64_t row) { return unwinding_ + number_in_bytes(table, 12 + 8 * row); };
    std::int64_t low = 0;
    for (std::int64_t high = number_in_bytes(table, 8); high - low > 1;) {
      const std::int64_t middle = (low + high) / 2;
      (start_of(middle) <= address ? low : high) = middle;
    }
    // A description has its length, a link, the start and the size.
    const std::string_view description = bytes_at(unwinding_ + number_in_bytes(table, 16 + 8 * low));
    const std::string_view code = bytes_at(start_of(low)).substr(0, number_in_bytes(description, 12));
    if (address - start_of(low) >= code.size()) return std::nullopt;
    return FunctionCode{start_of(low), code};
  }

 private:
  std::string_view file_;
  std::vector<GElf_Phdr> segments_;
  std::uint64_t unwinding_ = 0;
  std::uint64_t end_ = 0;
};

/// Empty unless the bytes begin with a string that is no path, since paths differ from build to build.
std::string_view string_in(std::string_view bytes) {
  const std::string_view text = bytes.substr(0, bytes.substr(0, 1000).find('\0')).substr(0, 1000);
  const auto is_plain = [](char letter) {
    return (letter >= ' ' && letter <= '~' && letter != '/') || letter == '\n';
  };
  return text.size() >= 4 && std::ranges::all_of(text, is_plain) ? text : std::string_view();
}

std::string short_hash_of(std::string_view bytes) {
  return fmt::format("{:08x}", static_cast<std::uint32_t>(hash_chunk(bytes.data(), bytes.size()).low));
}

// On x86-64 a distance is four bytes behind a call, a jump or an operand relative to the instruction. Other
// bytes that look so seldom lead into the file, which spares us a disassembler.
std::string landmark_on_x86(const LoadedFile& file, const FunctionCode& function) {
  std::string code(function.bytes);
  std::set<std::string_view> strings;
  for (std::size_t at = 1; at + 4 <= code.size(); ++at) {
    const auto last = static_cast<unsigned char>(code[at - 1]);
    const auto before = static_cast<unsigned char>(at > 1 ? code[at - 2] : 0);
    const bool is_operand = (last & 0xc7) == 0x05;
    const bool is_jump = last == 0xe8 || last == 0xe9 || (before == 0x0f && (last & 0xf0) == 0x80);
    const std::uint64_t target = function.address + at + 4 + number_in_bytes(code, at);
    if ((!is_operand && !is_jump) || !file.holds(target)) continue;
    constexpr unsigned char load_address = 0x8d;
    if (is_operand && before == load_address) strings.insert(string_in(file.bytes_at(target)));
    code.replace(at, 4, 4, '\0');
    at += 4;
  }
  strings.erase("");
  return strings.empty() ? "code " + short_hash_of(code)
                         : "strings " + short_hash_of(fmt::format("{}", fmt::join(strings, "\n")));
}

}  // namespace

std::string landmark_at(Elf* elf, std::uint64_t address) {
  GElf_Ehdr header{};
  if (!gelf_getehdr(elf, &header)) return {};
  const LoadedFile file(elf);
  const auto function = file.function_around(address);
  if (!function) return {};
  return header.e_machine == EM_X86_64 ? landmark_on_x86(file, *function)
                                       : fmt::format("size {}", function->bytes.size());
}

}  // namespace clrepro
