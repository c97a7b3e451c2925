#include "format/json.h"

#include <fmt/core.h>

#include <array>
#include <nlohmann/json.hpp>

#include "format/text.h"

namespace clrepro {

void to_json(Json& json, const Caller& caller) {
  json = {{"file", caller.file}, {"line", caller.line}, {"function", caller.function}};
  if (!caller.stack.empty()) json["stack"] = caller.stack;
  if (!caller.module.empty()) json["module"] = caller.module;
}

void to_json(Json& json, const Gap& gap) { json = to_string(gap); }

void to_json(Json& json, const Outcome& outcome) {
  constexpr std::array<const char*, 4> sites = {"unknown", "call", "driver-thread", "application"};
  const Signature& signature = outcome.signature;
  json = {{"kind", name_of(outcome.kind())},
          {"signature", to_string(signature)},
          {"call", outcome.call ? Json(*outcome.call) : Json()},
          {"function", outcome.function.empty() ? Json() : Json(outcome.function)},
          {"portable_signature", to_string(portable_part(signature))},
          {"summary", summarize(outcome)}};
  if (outcome.site != Site::unknown) json["site"] = sites.at(static_cast<std::size_t>(outcome.site));
  if (signature.signal != 0) json["signal"] = signal_name(signature.signal);
  if (signature.code != 0) json["code"] = signature.code;
  if (!signature.kernel.empty()) json["kernel"] = signature.kernel;
  if (outcome.launch) json["launch"] = *outcome.launch;
  if (outcome.fault_address) json["fault_address"] = fmt::format("{:#x}", *outcome.fault_address);
  if (outcome.guard) {
    json["argument"] = outcome.guard->argument;
    json["offset"] = outcome.guard->offset;
  }
  if (outcome.argument) json["argument"] = *outcome.argument;
  if (outcome.offset) json["offset"] = *outcome.offset;
  if (outcome.element) json["element"] = *outcome.element;
  if (outcome.caller) json["caller"] = *outcome.caller;
  if (!outcome.detail.empty()) json["detail"] = outcome.detail;
  for (const Stack& stack : outcome.stacks) {
    Json frames = Json::array();
    for (const Frame& frame : stack.frames) {
      frames.push_back({{"module", frame.module},
                        {"offset", fmt::format("{:#x}", frame.offset)},
                        {"symbol", frame.symbol}});
      if (!frame.lines.empty())
        frames.back().update({{"file", frame.lines.front().file}, {"line", frame.lines.front().line}});
    }
    json["stacks"].push_back({{"thread", stack.thread}, {"frames", std::move(frames)}});
  }
}

void to_json(Json& json, const Device& device) {
  json = {{"name", device.name},
          {"vendor", device.vendor},
          {"version", device.version},
          {"driver_version", device.driver_version},
          {"platform", device.platform_name},
          {"platform_version", device.platform_version},
          {"library", device.library}};
}

void to_json(Json& json, const TraceInfo& info) {
  const Metadata& metadata = info.metadata;
  json = {{"format_version", info.format_version},
          {"api", describe(metadata.api).key},
          {"os", metadata.system.os == Os::windows ? "windows" : "linux"},
          {"pointer_bits", metadata.application.pointer_bits},
          {"complete", info.complete},
          {"calls", metadata.totals.calls},
          {"launches", metadata.totals.launches},
          {"source_bytes", metadata.totals.source_bytes},
          {"data_bytes", metadata.totals.data_bytes},
          {"outcome", metadata.outcome},
          {"application", metadata.application.name},
          {"device", metadata.device() ? Json(*metadata.device()) : Json()},
          {"system",
           {{"distribution", metadata.system.distribution},
            {"kernel", metadata.system.kernel},
            {"cpu", metadata.system.cpu}}},
          {"environment", metadata.application.environment},
          {"libraries", metadata.libraries},
          {"gaps", metadata.gaps},
          {"errors", Json::array()}};
  for (const FailedCall& error : metadata.errors)
    json["errors"].push_back({{"call", error.call},
                              {"function", error.function},
                              {"status", status_name(metadata.api, error.status)}});
  if (metadata.ranks != 0) json.update({{"rank", metadata.rank}, {"ranks", metadata.ranks}});
  if (!info.damage.empty()) json["damage"] = info.damage;
}

std::string json_text(const Json& json) { return json.dump(2, ' ', false, Json::error_handler_t::replace); }

}  // namespace clrepro
