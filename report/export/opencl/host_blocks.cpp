#include "report/export/opencl/host_blocks.h"

#include <fmt/core.h>

#include <algorithm>

#include "format/text.h"
#include "report/export/opencl/expectation.h"
#include "report/export/opencl/words.h"

namespace clrepro::c {
namespace {

/// Data up to this size stands in the program.
constexpr std::uint64_t longest_literal = 64;
constexpr std::uint64_t hoard = std::uint64_t{256} << 20;

bool is_contiguous(const Extent& extent) { return extent.span() == extent.start + extent.packed_size(); }

/// Calls `visit` with the pieces of the data, leaving out repeats.
template <class Visit>
void for_each_distinct(const Value& data, const ChunkStore& store, Visit visit) {
  const auto* blob = data.get<Blob>();
  if (!blob) return static_cast<void>(visit(data.text()));
  std::unordered_set<ChunkId> seen;
  for (const ChunkId& id : blob->chunks)
    if (seen.insert(id).second && !visit(store.chunk(id))) return;
}

}  // namespace

std::optional<unsigned char> HostBlocks::single_byte(const Value& data) const {
  std::optional<char> byte;
  bool single = true;
  for_each_distinct(data, *file_.trace.store, [&](std::string_view piece) {
    if (!byte && !piece.empty()) byte = piece[0];
    return single = piece.find_first_not_of(byte.value_or(0)) == std::string_view::npos;
  });
  return single ? std::optional<unsigned char>(byte.value_or(0)) : std::nullopt;
}

std::string HostBlocks::rebased(std::string memory, std::uint64_t size, const Value& data) {
  std::string calls;
  for (const auto& [id, offset] : file_.state.addresses().scan(data, file_.trace.store.get())) {
    const Memory& allocation = *file_.state.memory(id);
    file_.support.insert(Support::rebase);
    calls += "rebase(";
    memory += fmt::format(", {}, {:#x}, {}, {})", size, allocation.address, allocation.size, file_.name(id));
  }
  return calls + memory;
}

std::string HostBlocks::bytes(const Value& data) {
  const std::uint64_t size = data.data_size();
  return rebased(
      size <= 2 * longest_literal ? Words(file_.trace.store->read(data)).pointer() : file_.loaded(data), size,
      data);
}

bool HostBlocks::allocate(const HostRange& range) {
  if (const auto counted = mentions_.find(range.block); counted != mentions_.end()) ++counted->second;
  if (file_.knows(range.block)) return false;
  const Lookahead::Block& block = lookahead_.blocks.at(range.block);
  file_.mentioned.insert(range.block);
  const std::string variable = file_.define(range.block, ObjectType::mapping, "data");
  if (block.backs_object) {
    file_.support.insert(Support::aligned);
    file_.add(
        fmt::format("{}allocate_at({}, {});", variable, (range.address - range.offset) % 4096, block.size));
  } else {
    file_.add(fmt::format("{}calloc(1, {});", variable, std::max<std::uint64_t>(block.size, 1)));
    mentions_[range.block] = 1;
  }
  return true;
}

std::string HostBlocks::pointer(ObjectId block, std::uint64_t offset) {
  std::string text = file_.name(block);
  if (const auto image = images_.find(block); image != images_.end()) {
    const Pitches& pitches = image->second;
    const auto step = [&](std::uint64_t count, std::uint64_t pitch, const std::string& variable) {
      if (count <= 1 || pitch == 0 || offset < pitch) return;
      text += fmt::format(" + {} * {}", offset / pitch, variable);
      offset %= pitch;
    };
    step(pitches.recorded.slices, pitches.recorded.slice_pitch, pitches.slice);
    step(pitches.recorded.rows, pitches.recorded.row_pitch, pitches.row);
  }
  return offset == 0 ? text : fmt::format("{} + {}", text, constant_name(Names::none, offset));
}

HostBlocks::Place HostBlocks::place_of(const HostRange& range) {
  const Extent& extent = range.extent;
  Place place{pointer(range.block, range.offset + extent.start), std::to_string(extent.row_pitch),
              std::to_string(extent.slice_pitch), is_contiguous(extent)};
  if (const auto image = images_.find(range.block); image != images_.end()) {
    place.row_pitch = image->second.row;
    place.slice_pitch = image->second.slice;
    place.contiguous = extent.rows * extent.slices == 1;
  }
  return place;
}

void HostBlocks::fill(const HostRange& range, bool zeroed) {
  const Value& data = range.contents;
  const std::uint64_t size = data.data_size();
  const std::optional<unsigned char> byte = single_byte(data);
  if (size == 0 || (zeroed && byte == 0)) return;
  const Place place = place_of(range);
  const Extent& extent = range.extent;
  std::string statement;
  if (!place.contiguous) {
    file_.support.insert(Support::load_rows);
    statement = fmt::format("load_rows({}, {}, {}, {}, {}, {}, {})", place.start, extent.width, extent.rows,
                            place.row_pitch, extent.slices, place.slice_pitch, file_.file_for(data));
  } else if (byte) {
    statement = fmt::format("memset({}, {}, {})", place.start, *byte, size);
  } else if (size <= longest_literal) {
    statement = fmt::format("memcpy({}, {}, {})", place.start, bytes(data), size);
  } else {
    statement = rebased(fmt::format("load({}, {}, {})", place.start, size, file_.file_for(data)), size, data);
  }
  file_.add(statement + ";");
}

void HostBlocks::store(const HostRange& range) {
  if (range.contents.data_size() > 0) fill(range, allocate(range));
}

std::string HostBlocks::argument(const HostRange& range) {
  const Lookahead::Block& block = lookahead_.blocks.at(range.block);
  // Memory that only this call sees needs no name.
  if (block.mentions == 1 && !block.backs_object && !file_.knows(range.block) &&
      lookahead_.block_bytes < hoard) {
    const std::uint64_t size = range.contents.data_size();
    const bool whole = size > 0 && size == block.size;
    if (whole && size <= longest_literal && !file_.style.globals) return bytes(range.contents);
    if (single_byte(range.contents) == 0)
      return fmt::format("calloc(1, {})", std::max<std::uint64_t>(block.size, 1));
    if (whole && size > longest_literal && !single_byte(range.contents))
      return rebased(fmt::format("load(malloc({0}), {0}, {1})", size, file_.file_for(range.contents)), size,
                     range.contents);
  }
  fill(range, allocate(range));
  return pointer(range.block, range.offset);
}

void HostBlocks::expect(const HostRange& range, const ResultType& type) {
  allocate(range);
  const auto [function, definition] = expectation(type.element);
  file_.expectations.insert(definition);
  Place place = place_of(range);
  const Extent& extent = range.extent;
  if (!place.contiguous) {
    const std::string packed = file_.declare("char *", "packed");
    file_.add(fmt::format("{} = malloc({});", packed, extent.packed_size()));
    file_.add(fmt::format(
        "for (size_t i = 0; i < {0}; i++) memcpy({5} + i * {6}, {1} + i / {2} * {3} + i % {2} * {4}, {6});",
        extent.rows * extent.slices, place.start, extent.rows, place.slice_pitch, place.row_pitch, packed,
        extent.width));
    place.start = packed;
  }
  const std::uint64_t size = range.contents.data_size();
  std::string right = bytes(range.contents);
  if (type.offset_in_triple) {
    const std::string seen = file_.declare("char *", "seen");
    const std::string name = file_.declare("const char *", "right");
    file_.add(fmt::format("{} = memcpy(malloc({}), {}, {});", seen, size, place.start, size));
    file_.add(fmt::format("{} = (const char *){};", name, right));
    file_.add("/* The fourth place of a vector of three may hold anything. */");
    file_.add(fmt::format("for (size_t i = 0; i < {}; i++) if ((i + {}) / {} % 4 == 3) {}[i] = {}[i];", size,
                          *type.offset_in_triple, type.element.size, seen, name));
    place.start = seen;
    right = name;
  }
  file_.add(fmt::format("{}({}, {}, {});", function, place.start, right, size));
}

void HostBlocks::mapped(const Call& map, const std::string& row_pitch, const std::string& slice_pitch) {
  const auto* host = map.result.get<Host>();
  if (!row_pitch.empty())
    images_[map.result.id()] = {host ? (*host)->extent : Extent{}, row_pitch,
                                slice_pitch.empty() ? "0" : slice_pitch};
}

void HostBlocks::done_with(ObjectId block) {
  const auto counted = mentions_.find(block);
  if (lookahead_.block_bytes < hoard || counted == mentions_.end() ||
      counted->second < lookahead_.blocks.at(block).mentions)
    return;
  file_.add(fmt::format("free({});", file_.name(block)));
  mentions_.erase(counted);
}

}  // namespace clrepro::c
