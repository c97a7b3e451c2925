#include "analysis/diff/compare.h"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "base/files.h"
#include "format/reader.h"
#include "format/text.h"
#include "replay/same_failure.h"

namespace clrepro {
namespace {

std::string describe_call(const std::filesystem::path& trace, std::uint64_t index) {
  Reader reader(trace);
  while (const auto step = reader.next())
    if (const auto* call = std::get_if<Call>(&*step); call && call->index == index)
      return fmt::format("call {}, {}", with_commas(index), call->row().name);
  return "call " + with_commas(index);
}

}  // namespace

std::vector<ComparedRun> compare(const RunFiles& files, const CompareOptions& options) {
  const Metadata recorded = read_info(files.trace).metadata;
  std::vector<ListedDevice> devices;
  devices.reserve(options.devices.size());
  for (const std::string& name : options.devices) devices.push_back({name, {}});
  if (devices.empty()) devices = list_devices(recorded.api, recorded.application.pointer_bits);

  std::vector<ComparedRun> rows;
  for (const auto& [name, listed] : devices) {
    if (options.skip_recorded && recorded.device() && same_driver(listed, *recorded.device())) continue;
    if (options.progress)
      options.progress("replaying on " + (listed.name.empty() ? printable(name) : to_string(listed)));
    RunOptions replay = with_recorded_needs(options.replay, recorded);
    replay.place.device = name;
    replay.verify = true;
    ComparedRun row{name, Runner().run(files, replay, options.cancelled)};
    if (options.cancelled()) break;
    if (row.run.device.name.empty()) row.run.device = listed;
    row.same_as_recorded = row.run.obstacle.empty() && same_as_recorded(recorded, row.run);
    if (row.run.reads.first_mismatch)
      row.first_difference = describe_call(files.trace, *row.run.reads.first_mismatch);
    rows.push_back(std::move(row));
  }
  return rows;
}

std::string result_text(const ComparedRun& row) {
  if (!row.run.obstacle.empty()) return "cannot run: " + printable(row.run.obstacle);
  const std::string text = to_string(portable_part(row.run.outcome.signature));
  return row.same_as_recorded && row.run.outcome.failed() ? text + " (the recorded failure)" : text;
}

Json outcome_json(const Run& run) {
  Json json = run.outcome;
  if (run.obstacle.empty()) return json;
  json["kind"] = json["signature"] = json["portable_signature"] = "cannot-run";
  json["summary"] = "cannot-run: " + run.obstacle;
  return json;
}

void to_json(Json& json, const ComparedRun& row) {
  const Run& run = row.run;
  json = {{"selector", row.device},
          {"device", run.device},
          {"outcome", outcome_json(run)},
          {"same_as_recorded", row.same_as_recorded},
          {"adaptations", run.adaptations}};
  json.update(fields_of(run.reads));
  if (!run.obstacle.empty()) json["cannot_run"] = run.obstacle;
}

}  // namespace clrepro
