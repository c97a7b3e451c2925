// Any bytes as what a worker or its minimizer sent: they are refused, or mean the same when sent on.
#include "minimizer/workers/protocol.h"

#include <cstdlib>

#include "base/files.h"

namespace {

using namespace clrepro;

template <class Decode>
void check_round_trip(const Message& message, Decode decode) {
  std::optional<decltype(decode(message))> decoded;
  try {
    decoded = decode(message);
  } catch (const Error&) {
    return;
  }
  const std::string bytes = frame(to_message(*decoded));
  std::string_view rest = bytes;
  if (decode(unframe(rest).value()) != *decoded) std::abort();
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const std::string_view bytes(reinterpret_cast<const char*>(data), size);
  // The fuzzer cannot forge a checksum, so it also gets to write the fields of a message, with '|' between
  // them.
  Message message(1);
  for (const char byte : bytes) {
    if (byte != '|')
      message.back() += byte;
    else if (message.size() < 100)
      message.emplace_back();
  }
  check_round_trip(message, order_from);
  check_round_trip(message, reply_from);
  // Nor is it likely to hit on well-formed metadata, so it also edits some.
  Message reply = to_message(
      Reply{.outcome = {.stacks = {{"main", {{"libc.so.6", 16, "abort"}}}}}, .device = {.name = "gpu"}});
  for (std::size_t i = 0; i + 2 < size; i += 3)
    reply[1][(data[i] << 8 | data[i + 1]) % reply[1].size()] = bytes[i + 2];
  check_round_trip(reply, reply_from);
  try {
    for (std::string_view rest = bytes; unframe(rest);) continue;
  } catch (const Error&) {
    return 0;
  }
  return 0;
}
