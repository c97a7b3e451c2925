// The passes over what is uploaded. They turn to zero the pages, then the bytes, that the failure does
// without, and leave the zeros out, where a replay's memory has them anyway.
#include <fmt/core.h>

#include "minimizer/pass.h"
#include "model/cuda/uploads.h"

namespace clrepro::passes {
namespace {

struct Piece {
  std::size_t position = 0;
  std::uint64_t begin = 0;
  std::uint64_t size = 0;
};

/// The aligned pieces of the upload that are not all zero.
void add_nonzero_pieces(std::vector<Piece>& pieces, const Trace& trace, std::size_t position,
                        std::uint64_t unit) {
  const Value& data = cuda::upload_of(*call_at(trace, position))->contents;
  trace.store->for_each_piece(data, [&](std::uint64_t from, std::string_view bytes) {
    for (std::size_t at = bytes.find_first_not_of('\0'); at != bytes.npos;) {
      const std::uint64_t begin = (from + at) / unit * unit;
      if (pieces.empty() || pieces.back().position != position || pieces.back().begin != begin)
        pieces.push_back({position, begin, std::min(unit, data.data_size() - begin)});
      at = bytes.find_first_not_of('\0', begin + unit - from);
    }
  });
}

/// Only the chunks that change are read.
Value with_zeros(const Value& data, std::span<const Piece> pieces, ChunkStore& store) {
  const auto clear = [&](std::string bytes, std::uint64_t from) {
    for (const Piece& piece : pieces)
      if (const std::uint64_t begin = std::max(piece.begin, from),
          end = std::min(piece.begin + piece.size, from + bytes.size());
          begin < end)
        std::fill_n(&bytes[begin - from], end - begin, '\0');
    return bytes;
  };
  if (!data.is<Blob>()) return clear(std::string(data.text()), 0);
  Blob blob = *data.get<Blob>();
  std::set<std::uint64_t> touched;
  for (const Piece& piece : pieces)
    for (std::uint64_t i = piece.begin / chunk_size; i * chunk_size < piece.begin + piece.size; ++i)
      touched.insert(i);
  for (const std::uint64_t i : touched)
    blob.chunks[i] = store.put_chunk(clear(store.chunk(blob.chunks[i]), i * chunk_size));
  return blob;
}

Call part_of_upload(Call upload, const Piece& piece, ChunkStore& store) {
  std::string bytes;
  store.for_each_piece(cuda::upload_of(upload)->contents, [&](std::uint64_t from, std::string_view all) {
    const std::uint64_t begin = std::max(piece.begin, from);
    if (begin < std::min(piece.begin + piece.size, from + all.size()))
      bytes += all.substr(begin - from, piece.begin + piece.size - begin);
  });
  HostRange destination = *cuda::pointer_of(upload, Role::destination_pointer);
  destination.offset += piece.begin;
  destination.address += piece.begin;
  destination.extent = Extent::linear(piece.size);
  upload.replace(
      Role::source_pointer,
      Host({.block = cuda::plain_host, .extent = destination.extent, .contents = store.put(bytes)}));
  upload.replace(Role::destination_pointer, Host(std::move(destination)));
  upload.replace(Role::size, Number{piece.size});
  return upload;
}

}  // namespace

// Most such failures need nothing else, and one run then does the work of dozens.
Proposal cuda_bad_value(const PassInput& input) {
  if (!input.bad_value || count(input.trace).launches != 1 ||
      count(input.trace).data_bytes <= input.bad_value->bytes)
    return {};
  const MemoryAccess& read = *input.bad_value;
  const State state = state_of(input.trace);
  if (!state.memory(read.memory)) return {};
  // An array may go on in the next mapping.
  const std::uint64_t address = state.memory(read.memory)->address + read.start + read.offset;
  Edits edits;
  edits.add([&trace = input.trace, read, address](Draft& draft) {
    for_each_call(trace, [&](std::size_t position, const Call& call) {
      if (!cuda::upload_of(call)) return;
      const HostRange& to = *cuda::pointer_of(call, Role::destination_pointer);
      draft.drop(position);
      if (const std::uint64_t begin = address - to.address;
          begin < to.extent.width && begin + read.bytes <= to.extent.width)
        draft.insert(position, part_of_upload(call, {position, begin, read.bytes}, draft.store()));
    });
  });
  return edits.propose(Grouping::first);
}

Proposal cuda_data(const PassInput& input) {
  constexpr std::array<std::uint64_t, 3> units = {chunk_size, 512, 4};
  // Where the failure needs this many, finer pieces are not worth their runs.
  constexpr std::size_t most_pieces = 4096;
  // Where zero is no harmless value, as for a logarithm, no group ever goes.
  constexpr std::size_t most_groups = 32;
  std::vector<Piece> pieces;
  for_each_call(input.trace, [&](std::size_t position, const Call& call) {
    if (cuda::upload_of(call)) add_nonzero_pieces(pieces, input.trace, position, units.at(input.level));
  });
  if (input.level > 0 && pieces.size() > most_pieces) return {};
  std::vector<std::string> keys;
  keys.reserve(pieces.size());
  for (const Piece& piece : pieces)
    keys.push_back(fmt::format(
        "{} {}",
        cuda::pointer_of(*call_at(input.trace, piece.position), Role::destination_pointer)->address +
            piece.begin,
        piece.size));
  const auto apply = [pieces](Draft& draft, std::span<const std::size_t> chosen) {
    std::map<std::size_t, std::vector<Piece>> by_upload;
    for (const std::size_t number : chosen) by_upload[pieces[number].position].push_back(pieces[number]);
    for (const auto& [position, cleared] : by_upload) {
      Call& upload = draft.edit(position);
      HostRange source = *cuda::upload_of(upload);
      source.contents = with_zeros(source.contents, cleared, draft.store());
      upload.replace(Role::source_pointer, Host(std::move(source)));
    }
  };
  return {.count = pieces.size(),
          .apply = apply,
          .keys = std::move(keys),
          .deeper = input.level + 1 < units.size(),
          .most_groups = most_groups};
}

Proposal cuda_uploads(const PassInput& input) {
  constexpr std::uint64_t word = 8;
  constexpr std::size_t most_parts = 8;
  if (count(input.trace).launches != 1) return {};
  std::map<ObjectId, unsigned> writes;
  for_each_call(input.trace,
                [&](std::size_t, const Call& call) { ++writes[call.find(Role::destination_pointer).id()]; });
  const State state = state_of(input.trace);
  Edits edits;
  for_each_call(input.trace, [&](std::size_t position, const Call& call) {
    const ObjectId block = call.find(Role::destination_pointer).id();
    const Call* const maker = cuda::upload_of(call) ? maker_of(input.trace, state, block) : nullptr;
    // A variable begins with what its module says, and other memory with what was written before.
    if (!maker || cuda::home_of(cuda::row_of(*maker)) == cuda::Home::module ||
        (writes[block] > 1 && call.row().has(Role::queue)))
      return;
    std::vector<Piece> words;
    add_nonzero_pieces(words, input.trace, position,
                       call.find(Role::size).number() > (1 << 20) ? word * 64 : word);
    std::vector<Piece> parts;
    for (std::uint64_t widest_gap = 256; parts.empty() || parts.size() > most_parts; widest_gap *= 16) {
      parts.clear();
      for (const Piece& piece : words)
        if (parts.empty() || piece.begin > parts.back().begin + parts.back().size + widest_gap)
          parts.push_back(piece);
        else
          parts.back().size = piece.begin + piece.size - parts.back().begin;
      if (words.empty()) break;
    }
    if (parts.size() == 1 && parts[0].size == call.find(Role::size).number()) return;
    edits.add([=](Draft& draft) {
      draft.drop(position);
      for (const Piece& part : parts) draft.insert(position, part_of_upload(call, part, draft.store()));
    });
  });
  return edits.propose(Grouping::halves);
}

}  // namespace clrepro::passes
