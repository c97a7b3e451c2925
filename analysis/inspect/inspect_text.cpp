#include "analysis/inspect/inspect_text.h"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/text.h"
#include "model/memory/numbers.h"

namespace clrepro {
namespace {

constexpr std::uint64_t most_shown = 16;

Json numbers_json(std::string_view bytes, ElementType type, std::uint64_t most) {
  Json numbers = Json::array();
  for (std::uint64_t i = 0; i < std::min<std::uint64_t>(bytes.size() / type.size, most); ++i)
    numbers.push_back(number_json(bytes, i, type));
  return numbers;
}

Json memory_json(const Inspected& shown, std::string_view bytes) {
  const Statistics found = statistics_of(bytes, shown.element);
  const auto at = [&](std::optional<std::uint64_t> index) {
    return index ? number_json(bytes, *index, shown.element) : Json();
  };
  return {{"count", found.count},      {"min", at(found.least)},
          {"max", at(found.greatest)}, {"nan", found.nan},
          {"inf", found.inf},          {"values", numbers_json(bytes, shown.element, most_shown)}};
}

/// As the first and the last number of each range.
std::vector<std::array<std::uint64_t, 2>> elements_in(const std::vector<ByteRange>& ranges,
                                                      ElementType type) {
  std::vector<std::array<std::uint64_t, 2>> elements;
  elements.reserve(ranges.size());
  for (const ByteRange range : ranges)
    elements.push_back({range.begin / type.size, (range.end - 1) / type.size});
  return elements;
}

std::string touched_text(const char* verb, const std::vector<ByteRange>& ranges, ElementType type) {
  constexpr std::size_t most_ranges = 4;
  std::string text;
  for (std::size_t shown = 0; const auto& [first, last] : elements_in(ranges, type))
    if (shown++ < most_ranges)
      text += fmt::format("{}{}{}", text.empty() ? "" : ", ", first,
                          last == first ? "" : fmt::format("-{}", last));
  if (ranges.size() > most_ranges)
    text += fmt::format(" and {}", counted(ranges.size() - most_ranges, "more range", "more ranges"));
  return fmt::format("{} {}", verb, text.empty() ? "nothing" : "elements " + text);
}

Json argument_json(const Inspected& shown) {
  Json json = {{"index", shown.index},
               {"name", shown.name},
               {"type", shown.type.empty() && shown.is_memory() ? name_of(shown.element) : shown.type}};
  if (!shown.is_memory()) {
    const Json numbers = shown.remark.empty()
                             ? numbers_json(shown.given->value.text(), shown.element, UINT64_MAX)
                             : Json::array({shown.remark});
    json["value"] = numbers.size() == 1 ? numbers[0] : numbers;
    return json;
  }
  json.update({{"object", shown.object}, {"bytes", shown.size}, {"element", name_of(shown.element)}});
  json["shape"] = Json::array({shown.size / shown.element.size});
  if (shown.is_whole_tensor()) json["shape"] = shown.tensor->sizes;
  if (shown.image) json["shape"] = {shown.image->region[0], shown.image->region[1]};
  if (shown.image && shown.image->region[2] > 1) json["shape"].push_back(shown.image->region[2]);
  if (shown.touched)
    json.update({{"reads", elements_in(shown.touched->reads, shown.element)},
                 {"writes", elements_in(shown.touched->writes, shown.element)}});
  if (shown.member) json["member_offset"] = *shown.member;
  if (shown.bytes()) json.update(memory_json(shown, *shown.bytes()));
  if (!shown.remark.empty()) json["remark"] = shown.remark;
  if (!shown.before || !shown.after) return json;
  const Changes changes = changes_between(*shown.before, *shown.after, shown.element);
  json["before"] = memory_json(shown, *shown.before);
  json["changed"] = {{"count", changes.count}, {"bytes", changes.bytes}};
  if (changes.count != 0)
    json["changed"].update({{"first_byte", changes.first_byte}, {"last_byte", changes.last_byte}});
  if (changes.count != 0) json["changed"].update(pixel_fields(shown, changes.first.front()));
  return json;
}

std::string memory_lines(const Inspected& shown) {
  if (!shown.bytes()) return shown.remark.empty() ? "" : fmt::format("    not shown: {}\n", shown.remark);
  std::string lines = fmt::format("    {}\n    {}\n", statistics_text(shown, *shown.bytes()),
                                  numbers_text(*shown.bytes(), shown.element, most_shown));
  if (shown.touched)
    lines +=
        fmt::format("    the kernel {}, and {}\n", touched_text("reads", shown.touched->reads, shown.element),
                    touched_text("writes", shown.touched->writes, shown.element));
  if (!shown.before || !shown.after) return lines;
  lines += fmt::format("    {}\n", changes_text(shown));
  for (const std::string& change : first_changes(shown)) lines += fmt::format("      {}\n", change);
  return lines;
}

}  // namespace

Json pixel_fields(const Inspected& shown, std::uint64_t index) {
  if (!shown.image) return Json::object();
  const auto [width, height, depth] = shown.image->region;
  const std::uint64_t pixel = index * shown.element.size / shown.image->pixel;
  Json fields = {{"x", pixel % width}, {"y", pixel / width % height}};
  if (depth > 1) fields["z"] = pixel / width / height;
  return fields;
}

std::string place_text(const Inspected& shown, std::uint64_t index) {
  if (!shown.image) return index_text(shown, index);
  std::string text;
  for (const Json& coordinate : pixel_fields(shown, index))
    text += (text.empty() ? "(" : ", ") + coordinate.dump();
  const bool has_channel_names = shown.lanes > 1 && shown.channels.size() == shown.lanes;
  return text + ")" + (has_channel_names ? fmt::format(".{}", shown.channels[index % shown.lanes]) : "");
}

std::string declaration_of(const Inspected& shown) {
  if (shown.member) return fmt::format("the pointer at byte {} of argument {}", *shown.member, shown.index);
  if (shown.name.empty())
    return fmt::format("argument {}{}", shown.index,
                       shown.type.empty() ? "" : " (" + printable(shown.type) + ")");
  return printable(shown.type + (shown.type.empty() || shown.type.ends_with(" *") ? "" : " ") + shown.name);
}

std::string value_of(const Inspected& shown) {
  if (!shown.is_memory()) {
    if (!shown.remark.empty()) return shown.remark;
    const std::string_view bytes = shown.given->value.text();
    const std::string numbers = numbers_text(bytes, shown.element, 4 * most_shown);
    return bytes.size() == shown.element.size ? numbers : "{" + numbers + "}";
  }
  std::string text = shown.object + (shown.offset == 0 ? "" : fmt::format(" + {}", shown.offset));
  if (shown.image) {
    const auto [width, height, depth] = shown.image->region;
    text += fmt::format(", {} x {}{} {}", width, height, depth > 1 ? fmt::format(" x {}", depth) : "",
                        shown.channels);
  }
  if (shown.is_whole_tensor()) return fmt::format("{}, a tensor ({})", text, describe(*shown.tensor));
  if (shown.element.sort == ElementType::Sort::unknown)
    return fmt::format("{}, {} of no known type", text, counted(shown.size, "byte", "bytes"));
  return fmt::format("{}, {} x {}{}", text, with_commas(shown.size / shown.element.size),
                     name_of(shown.element),
                     shown.tensor ? fmt::format(", in a tensor ({})", describe(*shown.tensor)) : "");
}

std::string statistics_text(const Inspected& shown, std::string_view bytes) {
  const Statistics found = statistics_of(bytes, shown.element);
  std::string text = !found.least
                         ? "no finite number"
                         : fmt::format("min {}, max {}", number_text(bytes, *found.least, shown.element),
                                       number_text(bytes, *found.greatest, shown.element));
  if (shown.element.sort == ElementType::Sort::floating)
    text += fmt::format(", {}, {}", counted(found.nan, "NaN", "NaNs"),
                        counted(found.inf, "infinity", "infinities"));
  if (found.first_not_finite)
    text += shown.image ? fmt::format(" (the first at pixel {})", place_text(shown, *found.first_not_finite))
                        : fmt::format(" (the first at element {})",
                                      shown.tensor ? index_text(shown, *found.first_not_finite)
                                                   : with_commas(*found.first_not_finite));
  return text;
}

std::string changes_text(const Inspected& shown) {
  if (!shown.before || !shown.after) return "";
  const Changes changes = changes_between(*shown.before, *shown.after, shown.element);
  if (changes.count == 0) return "unchanged";
  return fmt::format("changed {} of {}, within bytes {} to {}", with_commas(changes.count),
                     counted(shown.size / shown.element.size, "number", "numbers"),
                     with_commas(changes.first_byte), with_commas(changes.last_byte));
}

std::vector<std::string> first_changes(const Inspected& shown) {
  std::vector<std::string> texts;
  if (!shown.before || !shown.after) return texts;
  const std::vector<std::uint64_t> first = changes_between(*shown.before, *shown.after, shown.element).first;
  for (std::size_t i = 0; i < std::min<std::size_t>(first.size(), 4); ++i)
    texts.push_back(fmt::format("{} {} -> {}", place_text(shown, first[i]),
                                number_text(*shown.before, first[i], shown.element),
                                number_text(*shown.after, first[i], shown.element)));
  return texts;
}

std::string inspection_text(const Inspection& inspection) {
  std::string text = fmt::format("{} call {}: {}\n", inspection.before ? "before" : "after",
                                 with_commas(inspection.call), inspection.line);
  if (!inspection.site.empty()) text += fmt::format("made in {}\n", to_string(inspection.site));
  for (const Inspected& shown : inspection.arguments)
    text += fmt::format("{:2}  {} = {}\n{}", shown.index, declaration_of(shown), value_of(shown),
                        shown.is_memory() ? memory_lines(shown) : "");
  if (inspection.arguments.empty())
    text += "it names no memory and no kernel; --object NAME shows any that exists\n";
  return text;
}

Json number_json(std::string_view bytes, std::uint64_t index, ElementType type) {
  const std::string text = number_text(bytes, index, type);
  return Json::accept(text) ? Json::parse(text) : Json(text);
}

void to_json(Json& json, const Inspection& inspection) {
  json = {{"call", inspection.call},
          {"function", inspection.function},
          {"kernel", inspection.kernel.empty() ? Json() : Json(inspection.kernel)},
          {"state", inspection.before ? "before" : "after"},
          {"arguments", Json::array()},
          {"calls_replayed", inspection.calls_replayed}};
  for (const Inspected& shown : inspection.arguments) json["arguments"].push_back(argument_json(shown));
  if (!inspection.site.empty()) json["caller"] = inspection.site.front();
  if (inspection.calls_replayed != 0) json["device"] = inspection.device;
  if (inspection.failure.failed()) json["outcome"] = inspection.failure;
}

}  // namespace clrepro
