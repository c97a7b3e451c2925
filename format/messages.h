// The Cap'n Proto messages of trace.capnp, to and from the bytes of a frame.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "format/api/token.h"
#include "format/metadata.h"

namespace clrepro {

struct Batch {
  std::vector<Entry> entries;
  std::vector<Token> tokens;
  std::string bytes;

  /// About the size of its message.
  std::size_t size() const { return entries.size() * 16 + tokens.size() * 10 + bytes.size(); }
  void clear();
};

/// Into `message`, whose memory is used again.
void serialize(const Batch& batch, std::string& message);
std::string serialize(const Metadata& metadata);

// These throw Error for bytes that are no such message.
void parse(const std::string& message, Batch& batch);
Metadata parse_metadata(const std::string& message);

}  // namespace clrepro
