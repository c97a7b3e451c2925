#include "model/finding.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>

namespace clrepro {
namespace {

constexpr std::array kind_names = {
#define KIND(name) #name,
#include "model/findings.def"
#undef KIND
};

}  // namespace

std::string_view name_of(Verdict verdict) {
  constexpr std::array<std::string_view, 3> names = {"unknown", "application", "driver"};
  return names.at(static_cast<std::size_t>(verdict));
}

std::string name_of(FindingKind kind) {
  if (kind == FindingKind::outside_api) return "outside-opencl";  // on every API
  std::string name = kind_names.at(static_cast<std::size_t>(kind));
  std::ranges::replace(name, '_', '-');
  return name;
}

std::optional<FindingKind> finding_named(std::string_view name) {
  for (std::size_t i = 0; i < kind_names.size(); ++i)
    if (name_of(static_cast<FindingKind>(i)) == name) return static_cast<FindingKind>(i);
  return std::nullopt;
}

bool is_kernel_finding(FindingKind kind) {
  using enum FindingKind;
  return kind == invalid_access || kind == misaligned || kind == race || kind == uninitialized ||
         kind == divergence || kind == argument_type || kind == missing_wait || kind == freed_tensor ||
         kind == unstable_result;
}

std::vector<std::string> quoted_lines(const Finding& finding) {
  std::vector<std::string> lines;
  if (!finding.source_line.empty())
    lines.push_back(fmt::format("{} | {}", finding.line, finding.source_line));
  if (!finding.other_source_line.empty())
    lines.push_back(fmt::format("{} | {}", finding.other_line, finding.other_source_line));
  return lines;
}

void to_json(Json& json, const Finding& finding) {
  json = {{"kind", name_of(finding.kind)},
          {"message", finding.text},
          {"text", finding.source_line.empty() ? finding.text : finding.source_line}};
  if (finding.against != Verdict::unknown) json["against"] = name_of(finding.against);
  if (!finding.kernel.empty()) json["kernel"] = finding.kernel;
  if (finding.argument) json["argument"] = *finding.argument;
  if (finding.offset) json["offset"] = *finding.offset;
  if (finding.element) json["element"] = *finding.element;
  if (!finding.work_item.empty()) json["work_item"] = finding.work_item;
  for (std::size_t side = 0; side < finding.pixel.size(); ++side)
    json[std::string(1, "xyz"[side])] = finding.pixel[side];
  if (finding.line != 0) json["line"] = finding.line;
  if (finding.other_line != 0) json["other_line"] = finding.other_line;
  if (!finding.other_source_line.empty()) json["other_text"] = finding.other_source_line;
  if (!finding.file.empty()) json["file"] = finding.file;
  if (finding.call) json["call"] = *finding.call;
  for (const auto call : {finding.earlier_call, finding.call})
    if (call) json["calls"].push_back(*call);
}

}  // namespace clrepro
