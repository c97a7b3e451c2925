// Numbers and outside text as people read them.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace clrepro {

/// "14,212".
std::string with_commas(std::uint64_t number);
/// "1 call", "1,200 calls".
std::string counted(std::uint64_t count, std::string_view one, std::string_view many);
/// "142 B", "6.1 KB", "35 MB".
std::string human_size(std::uint64_t bytes);
/// With control characters and bytes that are not UTF-8 escaped, so that a terminal only shows it.
std::string printable(std::string_view text);
std::string without_byte_order_mark(std::string_view text);
/// As one word of a shell's command.
std::string shell_word(std::string_view text);

/// "1st", "12th", "1,002nd".
std::string ordinal(std::uint64_t number);

}  // namespace clrepro
