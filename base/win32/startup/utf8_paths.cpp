// GCC 12.2 makes a std::filesystem::path from a std::string through mbrtowc, which in the C locale reads
// Latin-1, though it gives UTF-8 back. Each program is linked with this in its place.
#include <cwchar>

#include "base/win32/windows.h"

extern "C" std::size_t __wrap_mbrtowc(wchar_t* out, const char* bytes, std::size_t size,
                                      std::mbstate_t* state) {
  constexpr auto invalid = static_cast<std::size_t>(-1);
  if (!out || !bytes || !state || size == 0) return invalid;
  // The second half of a surrogate pair stands for the last of its four bytes.
  if (*state != 0) {
    *out = static_cast<wchar_t>(std::exchange(*state, 0));
    return 1;
  }
  const auto first = static_cast<unsigned char>(*bytes);
  const std::size_t length = first < 0x80 ? 1 : first < 0xe0 ? 2 : first < 0xf0 ? 3 : 4;
  wchar_t units[2] = {};
  if (length > size || ::MultiByteToWideChar(CP_UTF8, MB_ERR_INVALID_CHARS, bytes, length, units, 2) == 0)
    return invalid;
  *out = units[0];
  *state = units[1];
  return first == 0 ? 0 : units[1] != 0 ? 3 : length;
}
