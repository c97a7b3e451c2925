#include "format/tokens.h"

#include <cstring>

#include "base/files.h"
#include "format/limits.h"

namespace clrepro {

void encode(const Value& value, std::vector<Token>& tokens, std::string& bytes) {
  const auto id = static_cast<std::uint64_t>(value.id());
  if (value.is<Number>()) {
    tokens.push_back({Tag::number, value.number()});
  } else if (value.is<Handle>() || value.is<Callback>()) {
    tokens.push_back({value.is<Handle>() ? Tag::handle : Tag::callback, id});
  } else if (const auto* invalid = value.get<Invalid>()) {
    tokens.push_back({Tag::invalid, invalid->address});
    tokens.push_back({Tag::number, invalid->readable ? 1U : 0U});
  } else if (value.is<Bytes>()) {
    tokens.push_back({Tag::bytes, value.data_size()});
    bytes += value.text();
  } else if (const auto* blob = value.get<Blob>()) {
    tokens.push_back({Tag::blob, blob->size});
    bytes.append(reinterpret_cast<const char*>(blob->chunks.data()), blob->chunks.size() * sizeof(ChunkId));
  } else if (const auto* host = value.get<Host>()) {
    const HostRange& range = **host;
    const Extent& extent = range.extent;
    tokens.push_back({Tag::host, id});
    for (const std::uint64_t number : {range.offset, range.address, extent.start, extent.width, extent.rows,
                                       extent.row_pitch, extent.slices, extent.slice_pitch})
      tokens.push_back({Tag::number, number});
    if (range.room != 0) tokens.push_back({Tag::room, range.room});
    encode(range.contents, tokens, bytes);
  } else if (value.is<List>()) {
    tokens.push_back({Tag::list, value.items().size()});
    for (const Value& item : value.items()) encode(item, tokens, bytes);
  } else {
    tokens.push_back({value.is<Out>() ? Tag::out : Tag::null});
  }
}

Token Decoder::take() {
  if (tokens_.empty()) throw Error("a step has too few values");
  const Token token = tokens_.front();
  tokens_ = tokens_.subspan(1);
  return token;
}

std::string_view Decoder::take_bytes(std::uint64_t size) {
  if (size > bytes_.size()) throw Error("a value claims more bytes than there are");
  const std::string_view taken = bytes_.substr(0, size);
  bytes_.remove_prefix(size);
  return taken;
}

std::uint64_t Decoder::number(Tag tag) {
  const Token token = take();
  if (token.tag != tag) throw Error("a value has the wrong tag");
  return token.number;
}

Host Decoder::host(std::uint64_t block, int depth) {
  HostRange range{
      ObjectId{block}, number(), number(), {number(), number(), number(), number(), number(), number()}};
  if (!done() && tokens_.front().tag == Tag::room) range.room = take().number;
  range.contents = value(depth + 1);
  const bool has_data = range.contents.is<Bytes>() || range.contents.is<Blob>();
  if (block == 0 || !range.extent.sound() || !Extent::linear(range.offset).sound() ||
      (has_data ? range.contents.data_size() != range.extent.packed_size() : !range.contents.is<Null>()))
    throw Error("a piece of host memory does not agree with its data");
  return Host(std::move(range));
}

Value Decoder::value(int depth) {
  const auto [tag, number] = take();
  if (depth > max_nesting) throw Error("lists are nested too deeply");
  switch (tag) {
    case Tag::null:
      return Null{};
    case Tag::number:
      return Number{number};
    case Tag::handle:
      return Handle{ObjectId{number}};
    case Tag::invalid:
      return Invalid{number, this->number() != 0};
    case Tag::out:
      return Out{};
    case Tag::callback:
      return Callback{ObjectId{number}};
    case Tag::bytes:
      return Bytes(take_bytes(number));
    case Tag::host:
      return host(number, depth);
    case Tag::blob: {
      if (number == 0) break;
      const std::string_view hashes = take_bytes(((number - 1) / chunk_size + 1) * sizeof(ChunkId));
      Blob blob{number, std::vector<ChunkId>(hashes.size() / sizeof(ChunkId))};
      std::memcpy(blob.chunks.data(), hashes.data(), hashes.size());
      return blob;
    }
    case Tag::list:
      if (number > tokens_.size()) break;
      return values(number, depth + 1);
    default:
      break;
  }
  throw Error("a value is malformed");
}

List Decoder::values(std::size_t count, int depth) {
  List items;
  items.reserve(count);
  // Most values are of these sorts, which are cheaper made in place.
  while (items.size() < count) {
    const auto next_is = [&](Tag tag) {
      return depth <= max_nesting && !done() && tokens_.front().tag == tag;
    };
    if (next_is(Tag::number))
      items.emplace_back(Number{take().number});
    else if (next_is(Tag::handle))
      items.emplace_back(Handle{ObjectId{take().number}});
    else
      items.push_back(value(depth));
  }
  return items;
}

Step Decoder::step(const Entry& entry) {
  switch (entry.kind) {
    case EntryKind::enter: {
      if (!has_row(FunctionId{entry.function}))
        throw Error("a call is of a function that only a newer clrepro knows");
      Step step =
          Call{.function = FunctionId{entry.function}, .thread = entry.thread, .site = entry.call_site()};
      Call& call = std::get<Call>(step);
      call.args = values(call.row().params.size(), 0);
      call.result = value();
      return step;
    }
    case EntryKind::callback_begin:
      return CallbackBegin{entry.thread, ObjectId{number(Tag::callback)}, entry.status,
                           std::string(take_bytes(number(Tag::bytes)))};
    case EntryKind::callback_end:
      return CallbackEnd{entry.thread};
    case EntryKind::host_write:
      return HostWrite{entry.thread, host(number(Tag::host), 0)};
    case EntryKind::readback: {
      const std::uint64_t call = number();
      const bool kept = number() != 0;
      return Readback{entry.thread, call, host(number(Tag::host), 0), kept};
    }
    default:
      throw Error("a step is of an unknown kind");
  }
}

void Decoder::finish(const Entry& entry, Call& call) {
  // A malformed entry must leave the call as it was.
  std::vector<std::pair<Value*, Value>> results;
  while (!done()) {
    const std::uint64_t slot = number(Tag::slot);
    if (slot > call.args.size()) throw Error("a result names no parameter");
    results.emplace_back(slot == call.args.size() ? &call.result : &call.args[slot], value());
  }
  for (auto& [place, result] : results) *place = std::move(result);
  call.status = entry.status;
}

}  // namespace clrepro
