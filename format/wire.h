// What all of clrepro's Cap'n Proto messages share: traces, the player's protocol, the workers' and the
// journal.
#pragma once

#include <capnp/message.h>
#include <capnp/serialize.h>

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/files.h"
#include "format/limits.h"
#include "format/metadata.h"
#include "format/trace.capnp.h"

namespace clrepro::wire {

inline capnp::Data::Reader as_data(std::string_view text) {
  return {reinterpret_cast<const kj::byte*>(text.data()), text.size()};
}
inline std::string text(capnp::Data::Reader bytes) { return {bytes.begin(), bytes.end()}; }

/// An optional number is a list of one, or of none.
kj::ArrayPtr<const std::uint64_t> list_of(const std::optional<std::uint64_t>& number);
std::optional<std::uint64_t> number_in(capnp::List<std::uint64_t>::Reader list);

void put(capnp::List<capnp::Data>::Builder list, const std::vector<std::string>& texts);
void put(capnp::List<schema::Outcome::Caller>::Builder list, const CallSite& site);
void put(schema::Outcome::Builder out, const Outcome& outcome);
void put(schema::Device::Builder out, const Device& device);
/// Throws Error for one that only a newer clrepro knows.
ApiName api_of(schema::Metadata::Api api);
CallSite call_site_of(capnp::List<schema::Outcome::Caller>::Reader list);
Outcome outcome_of(schema::Outcome::Reader in);
Device device_of(schema::Device::Reader in);

/// Converts each item. Lists of empty structs take no room in a message, so their length needs a limit.
template <class Items, class Convert>
auto each(Items items, Convert convert) {
  if (items.size() > max_list_size) throw Error("a list is too long");
  std::vector<decltype(convert(items[0]))> converted;
  converted.reserve(items.size());
  for (const auto item : items) converted.push_back(convert(item));
  return converted;
}

/// Into `message`, whose memory is used again.
void flatten(capnp::MessageBuilder& builder, std::string& message);

/// The bytes of a message that `write` fills.
template <class Root, class Write>
std::string write_message(Write write) {
  capnp::MallocMessageBuilder builder;
  write(builder.initRoot<Root>());
  std::string message;
  flatten(builder, message);
  return message;
}

/// Cap'n Proto validates lazily, so all reading happens inside `read`. Throws Error for a malformed message.
template <class Root, class Read>
auto read_message(const std::string& message, Read read) {
  try {
    const std::size_t words = message.size() / sizeof(capnp::word);
    capnp::FlatArrayMessageReader reader({reinterpret_cast<const capnp::word*>(message.data()), words},
                                         {.traversalLimitInWords = 4 * words + 1024, .nestingLimit = 12});
    return read(reader.getRoot<Root>());
  } catch (const kj::Exception& exception) {
    throw Error(std::string("a message is malformed: ") + exception.getDescription().cStr());
  }
}

}  // namespace clrepro::wire
