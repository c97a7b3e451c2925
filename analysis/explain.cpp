#include "analysis/explain.h"

#include <fmt/core.h>

#include <array>
#include <nlohmann/json.hpp>

#include "analysis/evidence.h"
#include "format/text.h"

namespace clrepro {

Explanation explain(const std::filesystem::path& trace, const ExplainOptions& options) {
  return assign_blame(gather_evidence(trace, options));
}

std::string_view name_of(Verdict verdict) {
  constexpr std::array<std::string_view, 3> names = {"unknown", "application", "driver"};
  return names.at(static_cast<std::size_t>(verdict));
}

std::string summarize(const Explanation& explanation) {
  return fmt::format("{}{}: {}", explanation.verdict == Verdict::unknown ? "" : "the ",
                     name_of(explanation.verdict), printable(explanation.reason));
}

void to_json(Json& json, const Explanation& explanation) {
  json = {{"verdict", name_of(explanation.verdict)}, {"reason", explanation.reason},
          {"outcome", explanation.outcome},          {"findings", Json::array()},
          {"unchecked", explanation.unchecked},      {"others", explanation.others}};
  for (const Finding& finding : explanation.findings) {
    Json item = {{"kind", finding.kind}, {"text", finding.text}};
    if (finding.against != Verdict::unknown) item["against"] = name_of(finding.against);
    if (!finding.kernel.empty()) item["kernel"] = finding.kernel;
    if (finding.argument) item["argument"] = *finding.argument;
    if (finding.offset) item["offset"] = *finding.offset;
    if (finding.line != 0) item["line"] = finding.line;
    if (!finding.file.empty()) item["file"] = finding.file;
    if (finding.call) item["call"] = *finding.call;
    json["findings"].push_back(std::move(item));
  }
}

}  // namespace clrepro
