#include "report/page/memory_views.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "analysis/inspect/inspect_text.h"
#include "analysis/inspect/memory_file.h"
#include "base/text.h"
#include "model/memory/numbers.h"
#include "model/memory/rounding.h"
#include "report/page/previews.h"

namespace clrepro {
namespace {

std::string hexadecimal(std::string_view bytes) {
  std::string text;
  for (const char byte : bytes) text += fmt::format("{:02x}", static_cast<unsigned char>(byte));
  return text;
}

/// Each covers a run of numbers, and is [least, greatest], or null if one of them is not finite.
Json bars_json(std::string_view bytes, ElementType type) {
  const std::uint64_t count = bytes.size() / type.size;
  const std::uint64_t bars = std::min<std::uint64_t>(count, 128);
  Json json = Json::array();
  for (std::uint64_t bar = 0; bar < bars; ++bar) {
    const std::uint64_t first = bar * count / bars;
    const std::string_view run =
        bytes.substr(first * type.size, ((bar + 1) * count / bars - first) * type.size);
    const Statistics found = statistics_of(run, type);
    json.push_back(found.first_not_finite
                       ? Json()
                       : Json::array({number_at(&run[*found.least * type.size], type),
                                      number_at(&run[*found.greatest * type.size], type)}));
  }
  return json;
}

Picture scaled_down(const Picture& whole) {
  constexpr std::uint64_t longest_side = 128;
  const std::uint64_t stride = (std::max(whole.width, whole.height) + longest_side - 1) / longest_side;
  Picture small{(whole.width + stride - 1) / stride, (whole.height + stride - 1) / stride};
  for (std::uint64_t y = 0; y < whole.height; y += stride)
    for (std::uint64_t x = 0; x < whole.width; x += stride)
      small.rgb.append(whole.rgb, 3 * (y * whole.width + x), 3);
  return small;
}

Json side_json(const Inspection& inspection, const Inspected& shown,
               const std::optional<std::string>& bytes) {
  if (!bytes) return {};
  Json side = {{"statistics", statistics_text(shown, *bytes)},
               {"values", numbers_text(*bytes, shown.element, 32)}};
  if (const auto shape = natural_shape(inspection, shown)) {
    const Picture picture = scaled_down(picture_of(shown, *bytes, *shape));
    side.update({{"rgb", hexadecimal(picture.rgb)}, {"width", picture.width}});
  } else {
    side["bars"] = bars_json(*bytes, shown.element);
  }
  return side;
}

/// Says so if the argument holds the bad value, or is the array of the bad access.
std::string bad_element_in(const Ticket& ticket, const Inspected& shown) {
  const std::optional<Finding>& fault = ticket.own_finding;
  if (!fault || fault->work_item.empty() || fault->call != ticket.inspection->call) return "";
  if (!ticket.own_chain.empty() && ticket.own_chain.front().read.argument == shown.index)
    return printable(fmt::format("The bad value: {} = {}", element_text(ticket.own_chain.front().read),
                                 ticket.own_chain.front().value));
  return fault->argument == shown.index ? printable("The bad access: " + fault->text) : "";
}

std::string note_on(const Inspection& inspection) {
  if (std::ranges::none_of(inspection.arguments, &Inspected::is_memory)) return "";
  if (inspection.calls_replayed == 0)
    return fmt::format("For its memory: clrepro inspect {} --call {}", ticket_trace_name, inspection.call);
  return fmt::format("The memory is that of a replay on {}{}.", printable(to_string(inspection.device)),
                     inspection.failure.failed() ? ", which ended in " + summarize(inspection.failure)
                     : inspection.before         ? ", stopped before this call"
                                                 : "");
}

}  // namespace

Json inspection_json(const Ticket& ticket) {
  if (!ticket.inspection || ticket.inspection->arguments.empty()) return {};
  const Inspection& inspection = *ticket.inspection;
  Json arguments = Json::array();
  for (const Inspected& shown : inspection.arguments)
    arguments.push_back({{"index", shown.index},
                         {"declaration", declaration_of(shown)},
                         {"value", value_of(shown)},
                         {"before", side_json(inspection, shown, shown.before)},
                         {"after", side_json(inspection, shown, shown.after)},
                         {"changes", shown.is_memory() && !shown.remark.empty() ? "not shown: " + shown.remark
                                                                                : changes_text(shown)},
                         {"first_changes", first_changes(shown)},
                         {"bad", bad_element_in(ticket, shown)}});
  return {{"call", inspection.call}, {"note", note_on(inspection)}, {"arguments", std::move(arguments)}};
}

Json previews_json(const Ticket& ticket) {
  Json previews = Json::array();
  for (const Preview& preview : previews_of(ticket.trace))
    previews.push_back({{"object", preview.name},
                        {"call", preview.call},
                        {"read", preview.read_back},
                        {"size", preview.size},
                        {"type", preview.type},
                        {"head", hexadecimal(preview.head)},
                        {"samples", hexadecimal(preview.samples)},
                        {"format", preview.format},
                        {"width", preview.width}});
  return previews;
}

}  // namespace clrepro
