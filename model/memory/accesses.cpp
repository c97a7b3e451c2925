#include "model/memory/accesses.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/text.h"
#include "format/outcome.h"

namespace clrepro {
namespace {

using Problem = BadAccess::Problem;

std::size_t sides_of(const Triple& region) { return region[2] > 1 ? 3 : region[1] > 1 ? 2 : 1; }

/// For an array that no source names.
std::string argument_text(const BadAccess& access) {
  return fmt::format("argument {}{}", access.argument.value_or(0),
                     access.tensor.empty() ? "" : " (" + access.tensor + ")");
}

std::string place_text(const SourcePlace& place) {
  return fmt::format("line {}{}{}", place.line, place.file.empty() ? "" : " of ", place.file);
}

/// As in Finding::offset: negative before the array, and else how far the access ends behind it.
std::int64_t reach_outside(const BadAccess& access) {
  return access.offset < 0 ? access.offset
                           : access.offset + static_cast<std::int64_t>(access.bytes - access.size);
}

std::string outside_text(const BadAccess& access, std::string_view verb) {
  if (access.array.empty() && access.argument && access.dimensions == 0) {
    return fmt::format("{} {} of {}", verb, reach_of({.offset = reach_outside(access)}),
                       argument_text(access));
  }
  if (access.is_image())
    return fmt::format(
        "{} {}, but the image is {}", verb, element_text(access),
        fmt::join(
            std::span(access.image_region).first(std::max<std::size_t>(sides_of(access.image_region), 2)),
            " x "));
  if (access.array.empty())
    return fmt::format("{} through {}", verb,
                       access.is_far ? "a pointer that leads into no buffer" : "a null pointer");
  if (access.argument && access.size == 0)
    return fmt::format("{} {}, but `{}` is a null pointer", verb, element_text(access), access.array);
  const bool is_whole = access.size % access.element_size == 0 && access.element_size > 1;
  return fmt::format(
      "{} {}, but `{}` has {}{}", verb, element_text(access), access.array,
      counted(access.size / access.element_size, "element", "elements"),
      is_whole || access.element_size == 1 ? "" : fmt::format(" ({} bytes)", with_commas(access.size)));
}

std::pair<FindingKind, std::string> kind_and_text(const BadAccess& access) {
  const std::string_view verb = !access.writes ? "reads" : access.reads ? "reads and writes" : "writes";
  switch (access.problem) {
    case Problem::outside:
      break;
    case Problem::wrapped:
      return {FindingKind::invalid_access, fmt::format("{} {}", verb, wrapped_offset_text(access))};
    case Problem::elsewhere:
      return {FindingKind::invalid_access,
              fmt::format("{} memory that is far from every array that it was given", verb)};
    case Problem::freed:
      return {FindingKind::freed_tensor,
              fmt::format("{} a tensor that has been freed, through {}", verb, argument_text(access))};
    case Problem::race:
      return {FindingKind::race,
              fmt::format("has a data race in shared memory: with no barrier between, one thread uses a "
                          "word{} that another writes",
                          access.other_place.line == 0 ? "" : " (" + place_text(access.other_place) + ")")};
    case Problem::misaligned:
      return {FindingKind::misaligned,
              fmt::format("{} {} bytes at byte {} of `{}`, an address that is not aligned for that type",
                          verb, access.bytes, access.offset, access.array)};
    case Problem::wrong_channel_type:
      return {FindingKind::argument_type,
              fmt::format("calls {} on `{}`, whose channel type is not one for that function",
                          access.function, access.array)};
    case Problem::not_waited_for:
      return {FindingKind::missing_wait,
              "starts an asynchronous copy, and uses the data or ends without wait_group_events"};
    case Problem::unwritten:
      return {FindingKind::uninitialized,
              fmt::format("reads {}{}, which nothing has written{}", element_text(access),
                          access.tensor.empty() ? "" : " (" + access.tensor + ")",
                          access.proof == Proof::proven ? ", and its result depends on that" : "")};
    case Problem::nan_to_integer:
      return {FindingKind::undefined_result,
              fmt::format("stores a NaN in {}, an image that cannot hold one", element_text(access))};
  }
  return {FindingKind::invalid_access, outside_text(access, verb)};
}

}  // namespace

std::int64_t MemoryAccess::element() const {
  const auto step = static_cast<std::int64_t>(element_size);
  if (offset < 0) return (offset + 1) / step - 1;
  const auto begin = static_cast<std::uint64_t>(offset);
  return static_cast<std::int64_t>(begin < size && begin + bytes > size ? size : begin) / step;
}

TouchedBytes TouchedArray::within(ByteRange part) const {
  const auto clipped = [&](const std::vector<ByteRange>& ranges) {
    std::vector<ByteRange> inside;
    for (const ByteRange& range : ranges) {
      const std::uint64_t begin = std::max(addresses.begin + range.begin, part.begin);
      const std::uint64_t end = std::min(addresses.begin + range.end, part.end);
      if (begin < end) inside.push_back({begin - part.begin, end - part.begin});
    }
    return inside;
  };
  return {clipped(touched.reads), clipped(touched.writes)};
}

std::string element_text(const MemoryAccess& access) {
  if (!access.index.empty())
    return access.array.empty()
               ? fmt::format("element {} of argument {}", access.index, access.argument.value_or(0))
               : access.array + access.index;
  if (!access.is_image()) return fmt::format("{}[{}]", access.array, access.element());
  const std::size_t sides =
      access.pixel[2] != 0 ? 3 : std::max<std::size_t>(sides_of(access.image_region), 2);
  return fmt::format("pixel ({}) of `{}`", fmt::join(std::span(access.pixel).first(sides), ", "),
                     access.array);
}

std::string work_item_text(const MemoryAccess& access) {
  if (access.dimensions == 1) return with_commas(access.work_item[0]);
  return fmt::format("({})", fmt::join(std::span(access.work_item).first(access.dimensions), ", "));
}

std::string wrapped_offset_text(const BadAccess& access) {
  return fmt::format("{} before {}, as if the offset of its element {} had overflowed 32 bits",
                     human_size(0 - static_cast<std::uint64_t>(access.offset)), argument_text(access),
                     access.index);
}

Finding finding_at(const MemoryAccess& access, FindingKind kind, std::string sentence) {
  const SourcePlace& place = access.place;
  Finding finding{.kind = kind,
                  .text = place.line == 0 ? sentence : fmt::format("{} ({})", sentence, place_text(place)),
                  .kernel = access.kernel,
                  .argument = access.argument,
                  .line = place.line,
                  .file = place.file,
                  .source_line = place.text,
                  .program = access.program,
                  .call = access.launch,
                  .brief = std::move(sentence)};
  finding.work_item.assign(access.work_item.begin(), access.work_item.begin() + access.dimensions);
  if (access.is_image())
    finding.pixel.assign(access.pixel.begin(), access.pixel.begin() + (access.image_region[2] > 1 ? 3 : 2));
  else if (!access.array.empty())
    finding.element = access.element();
  return finding;
}

Finding finding_of(const BadAccess& access) {
  const auto [kind, text] = kind_and_text(access);
  const std::string overflow =
      access.overflow
          ? fmt::format("; the index overflowed `int` in a multiplication on line {}", access.overflow->line)
          : "";
  Finding finding =
      finding_at(access, kind, fmt::format("`{}` {}{}", with_plain_names(access.kernel), text, overflow));
  finding.proof = access.proof;
  finding.other_line = access.other_place.line;
  if (access.problem == Problem::outside && access.argument && access.dimensions == 0)
    finding.offset = reach_outside(access);
  if (access.overflow && access.overflow->line != access.place.line) {
    finding.other_line = access.overflow->line;
    finding.other_source_line = access.overflow->text;
  }
  if (!access.guessed_macro.empty()) {
    finding.text += fmt::format(", but that depends on the driver's macro {}, whose value is not known",
                                access.guessed_macro);
    finding.brief.clear();
  }
  // These are wrong for every work-item and every element.
  if (access.problem == Problem::not_waited_for || access.problem == Problem::wrong_channel_type) {
    finding.work_item.clear();
    finding.pixel.clear();
    finding.element.reset();
  }
  return finding;
}

}  // namespace clrepro
