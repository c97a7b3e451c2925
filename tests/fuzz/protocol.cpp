// Any bytes as what a worker or its minimizer sent: they are refused, or mean the same when sent on.
#include "minimizer/workers/protocol.h"

#include <cstdlib>

#include "base/files.h"

namespace {

using namespace clrepro;

template <class Decode>
void check_round_trip(const std::string& message, Decode decode) {
  std::optional<decltype(decode(message))> decoded;
  try {
    decoded = decode(message);
  } catch (const Error&) {
    return;
  }
  const std::string bytes = frame(serialize(*decoded));
  std::string_view rest = bytes;
  if (decode(unframe(rest).value()) != *decoded) std::abort();
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const std::string_view bytes(reinterpret_cast<const char*>(data), size);
  // The fuzzer cannot forge a checksum, so it also gets to write what is inside a frame.
  check_round_trip(std::string(bytes), parse_order);
  check_round_trip(std::string(bytes), parse_reply);
  // Nor is it likely to hit on a well-formed run, so it also edits one.
  std::string reply = serialize(WorkerReply(
      Run{.outcome = {.stacks = {{"main", {{"libc.so.6", 16, "abort"}}}}}, .device = {.name = "gpu"}}));
  for (std::size_t i = 0; i + 2 < size; i += 3)
    reply[(data[i] << 8 | data[i + 1]) % reply.size()] = bytes[i + 2];
  check_round_trip(reply, parse_reply);
  try {
    for (std::string_view rest = bytes; unframe(rest);) continue;
  } catch (const Error&) {
    return 0;
  }
  return 0;
}
