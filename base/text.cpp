#include "base/text.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>

namespace clrepro {
namespace {

/// The length of the printable UTF-8 character that `text` starts with, or zero.
std::size_t character_length(std::string_view text) {
  const auto byte = [&](std::size_t i) { return i < text.size() ? static_cast<unsigned char>(text[i]) : 0; };
  const unsigned first = byte(0);
  if (first < 0x80) return first >= 0x20 && first != 0x7f ? 1 : 0;
  if (first < 0xc2 || first > 0xf4 || (first == 0xc2 && byte(1) < 0xa0)) return 0;
  const std::size_t length = first < 0xe0 ? 2 : first < 0xf0 ? 3 : 4;
  for (std::size_t i = 1; i < length; ++i)
    if ((byte(i) & 0xc0) != 0x80) return 0;
  // Forms that are too long, halves of UTF-16, and what lies beyond Unicode or is no character in XML.
  const bool is_illegal = (first == 0xe0 && byte(1) < 0xa0) || (first == 0xf0 && byte(1) < 0x90) ||
                          (first == 0xed && byte(1) >= 0xa0) || (first == 0xf4 && byte(1) >= 0x90) ||
                          (first == 0xef && byte(1) == 0xbf && byte(2) >= 0xbe);
  return is_illegal ? 0 : length;
}

}  // namespace

std::string with_commas(std::uint64_t number) {
  std::string text = std::to_string(number);
  for (std::size_t end = text.size(); end > 3; end -= 3) text.insert(end - 3, ",");
  return text;
}

std::string counted(std::uint64_t count, std::string_view one, std::string_view many) {
  return fmt::format("{} {}", with_commas(count), count == 1 ? one : many);
}

std::string human_size(std::uint64_t bytes) {
  if (bytes < 1000) return fmt::format("{} B", bytes);
  auto size = static_cast<double>(bytes) / 1000;
  std::string_view units = "KMGTPE";
  for (; size >= 999.5; size /= 1000) units.remove_prefix(1);
  return fmt::format("{:.{}f} {}B", size, size < 9.95 ? 1 : 0, units.front());
}

std::string printable(std::string_view text) {
  std::string shown;
  while (!text.empty()) {
    const std::size_t length = character_length(text);
    if (length > 0)
      shown += text.substr(0, length);
    else
      shown += text[0] == '\n' ? "\\n" : fmt::format("\\x{:02x}", static_cast<unsigned char>(text[0]));
    text.remove_prefix(std::max<std::size_t>(length, 1));
  }
  return shown;
}

std::string without_byte_order_mark(std::string_view text) {
  return std::string(text.substr(text.starts_with("\xEF\xBB\xBF") ? 3 : 0));
}

std::string shell_word(std::string_view text) {
  const auto is_plain = [](unsigned char letter) {
    return std::isalnum(letter) != 0 ||
           std::string_view("_-+./:").find(static_cast<char>(letter)) != std::string_view::npos;
  };
  if (!text.empty() && std::ranges::all_of(text, is_plain)) return std::string(text);
  std::string word = "'";
  for (const char letter : text) word += letter == '\'' ? std::string("'\\''") : std::string(1, letter);
  return word + "'";
}

std::string ordinal(std::uint64_t number) {
  const std::uint64_t last_digit = number / 10 % 10 == 1 ? 0 : number % 10;
  return with_commas(number) + (last_digit == 1   ? "st"
                                : last_digit == 2 ? "nd"
                                : last_digit == 3 ? "rd"
                                                  : "th");
}

}  // namespace clrepro
