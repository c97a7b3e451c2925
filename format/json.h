// The JSON objects that several commands print. Their fields are part of the command line's contract.
#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string>

#include "format/reader.h"

namespace clrepro {

using Json = nlohmann::ordered_json;

void to_json(Json& json, const Caller& caller);
void to_json(Json& json, const Gap& gap);
void to_json(Json& json, const Outcome& outcome);
void to_json(Json& json, const Device& device);
void to_json(Json& json, const TraceInfo& info);

/// Indented, with bytes that are not UTF-8 replaced.
std::string json_text(const Json& json);

}  // namespace clrepro
