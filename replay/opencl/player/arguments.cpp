#include "replay/opencl/player/arguments.h"

#include <fmt/core.h>

#include <cstring>

#include "format/limits.h"
#include "format/opencl/opencl.h"
#include "replay/player_support.h"

namespace clrepro {

Arguments::Arguments(const Call& call, Handles& handles, Blocks& blocks, const ChunkStore& store)
    : handles_(handles), all_blocks_(blocks), store_(store) {
  const Function& row = call.row();
  for (std::size_t i = 0; i < row.arity; ++i) {
    words[i] = convert(call, i);
    if (words[i] > UINTPTR_MAX && (row.wide.values >> i & 1) == 0 && !call.failed())
      throw Obstacle{fmt::format("the `{}` of call {} is too large for a 32-bit process", row.params[i].name,
                                 call.index)};
  }
}

Word* Arguments::room(std::uint64_t bytes) {
  const std::size_t count = (std::min(bytes, max_whole_size) + 16) / 16 * 2;
  if (bytes <= 32 && count <= near_.size() - near_used_) {
    Word* words = std::fill_n(near_.data() + near_used_, count, 0) - count;
    near_used_ += count;
    return words;
  }
  constexpr Word alignment = 128;
  void* memory = far_.emplace_front(std::calloc(count * sizeof(Word) + alignment, 1), std::free).get();
  if (!memory) throw std::bad_alloc();
  return pointer<Word>((word(memory) + alignment - 1) & -alignment);
}

Word Arguments::copy(const Value& data, std::uint64_t at_least, bool may_hold_pointers) {
  auto* bytes = reinterpret_cast<char*>(room(std::max(data.data_size(), at_least)));
  if (data.is<Bytes>())
    data.text().copy(bytes, data.data_size());
  else
    store_.for_each_piece(
        data, [&](std::uint64_t from, std::string_view piece) { piece.copy(bytes + from, piece.size()); });
  if (may_hold_pointers) all_blocks_.rebase(bytes, data.data_size());
  return word(bytes);
}

Word Arguments::item(const Value& value) {
  if (const auto* number = value.get<Number>()) return number->value;
  if (const auto* handle = value.get<Handle>()) return handles_[handle->id];
  if (const auto* invalid = value.get<Invalid>()) return invalid_pointer(*invalid);
  if (const auto* host = value.get<Host>()) {
    const BlockHold& block = blocks.emplace_back(all_blocks_.obtain(**host));
    all_blocks_.store(**host, *block);
    return word(block->base + (*host)->offset);
  }
  return value.is<Bytes>() || value.is<Blob>() ? copy(value, 0, false) : 0;
}

Word Arguments::list(const Param& param, const Value& value, std::uint64_t count, std::size_t item_size) {
  constexpr std::uint64_t most_items = 65536;
  const auto items = value.items();
  // A property list may end in a list of its own, so it gets two zeros.
  Word* array = room((std::max<std::uint64_t>(items.size(), std::min(count, most_items)) +
                      (param.kind == Kind::properties ? 1 : 0)) *
                     sizeof(Word));
  for (std::size_t i = 0; i < items.size(); ++i) {
    const Word number = item(items[i]);
    std::memcpy(reinterpret_cast<char*>(array) + i * item_size, &number, item_size);
  }
  return word(array);
}

Word Arguments::image_desc(std::span<const Value> fields) {
  const auto field = [&](ImageField which) {
    return static_cast<Native>(item(fields[static_cast<std::size_t>(which)]));
  };
  using enum ImageField;
  auto* desc = new (room(sizeof(cl_image_desc))) cl_image_desc{static_cast<cl_uint>(field(type)),
                                                               field(width),
                                                               field(height),
                                                               field(depth),
                                                               field(array_size),
                                                               field(row_pitch),
                                                               field(slice_pitch),
                                                               static_cast<cl_uint>(field(mip_levels)),
                                                               static_cast<cl_uint>(field(samples))};
  desc->buffer = pointer<_cl_mem>(field(memory));
  return word(desc);
}

Word Arguments::convert(const Call& call, std::size_t position) {
  const Param& param = call.row().params[position];
  const Value& value = call.args[position];
  if (value.is<Null>()) return 0;
  if (value.is<Number>() || value.is<Invalid>()) return item(value);
  const std::uint64_t count = param.count >= 0 ? call.args[param.count].number() : param.fixed_count;
  switch (param.kind) {
    case Kind::handle:
    case Kind::text:
    case Kind::host:
      return item(value);
    case Kind::makes:
    case Kind::status_out:
    case Kind::callback:
    case Kind::user_data:
      return word(room(sizeof(Word)));
    case Kind::makes_many:
    case Kind::out:
      return word(room(std::min(count, max_whole_size) * param.width));
    case Kind::image_desc:
      return image_desc(value.items());
    case Kind::argument:
      if (!value.is<Handle>()) return copy(value, count, true);
      return word(&(*room(sizeof(Word)) = item(value)));
    case Kind::bytes:
      return copy(value, count, call.row().made != ObjectType::program);
    default:
      return list(param, value, count, call.row().item_size(position));
  }
}

}  // namespace clrepro
