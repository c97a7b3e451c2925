// Values to tokens and back, as trace.capnp lays them out.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "format/call.h"

namespace clrepro {

void encode(const Value& value, std::vector<Token>& tokens, std::string& bytes);

/// Takes values from the front of tokens and their bytes. Throws Error where they are malformed.
class Decoder {
 public:
  Decoder(std::span<const Token> tokens, std::string_view& bytes) : tokens_(tokens), bytes_(bytes) {}

  bool done() const { return tokens_.empty(); }
  Value value(int depth = 0);
  /// The number of a token that must have this tag.
  std::uint64_t number(Tag tag = Tag::number);

  /// The step of an entry, which must be no `leave`. A call comes without its index and status.
  Step step(const Entry& entry);
  /// Gives a call what its `leave` entry adds.
  void finish(const Entry& entry, Call& call);

 private:
  List values(std::size_t count, int depth);
  Token take();
  std::string_view take_bytes(std::uint64_t size);
  Host host(std::uint64_t block, int depth);

  std::span<const Token> tokens_;
  std::string_view& bytes_;
};

}  // namespace clrepro
