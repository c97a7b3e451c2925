#include "base/digest.h"

#include "base/files.h"
#include "base/win32/windows.h"
// It needs the types of windows.h.
#include <bcrypt.h>

namespace clrepro {

std::array<std::uint8_t, 64> sha512(std::string_view bytes) {
  std::array<std::uint8_t, 64> digest{};
  BCRYPT_ALG_HANDLE algorithm = nullptr;
  ::BCryptOpenAlgorithmProvider(&algorithm, BCRYPT_SHA512_ALGORITHM, nullptr, 0);
  const NTSTATUS status =
      ::BCryptHash(algorithm, nullptr, 0, reinterpret_cast<PUCHAR>(const_cast<char*>(bytes.data())),
                   bytes.size(), digest.data(), digest.size());
  ::BCryptCloseAlgorithmProvider(algorithm, 0);
  if (status < 0) throw Error("Windows cannot compute a SHA-512 hash");
  return digest;
}

}  // namespace clrepro
