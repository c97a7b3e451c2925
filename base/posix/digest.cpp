#include "base/digest.h"

#include <sha2.h>

namespace clrepro {

std::array<std::uint8_t, 64> sha512(std::string_view bytes) {
  std::array<std::uint8_t, 64> digest{};
  SHA2_CTX context;
  ::SHA512Init(&context);
  ::SHA512Update(&context, reinterpret_cast<const std::uint8_t*>(bytes.data()), bytes.size());
  ::SHA512Final(digest.data(), &context);
  return digest;
}

}  // namespace clrepro
