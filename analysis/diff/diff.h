// Aligns the calls of two traces, and lists where they part ways. Ids, addresses and queries do not count.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "format/json.h"
#include "format/trace.h"

namespace clrepro {

/// The last two are of the settings.
enum class DifferenceKind : std::uint8_t {
  call,
  argument,
  option,
  source,
  data,
  status,
  result,
  device,
  environment
};
/// As in the JSON.
std::string_view name_of(DifferenceKind kind);

struct Difference {
  DifferenceKind kind = DifferenceKind::call;
  std::string where;  ///< as in "clSetKernelArg `blur`, argument 2"
  std::string first;  ///< what each trace has there
  std::string second;
  std::optional<std::uint64_t> first_call;
  std::optional<std::uint64_t> second_call;
};

struct TraceDiff {
  std::vector<Difference> settings;
  std::vector<Difference> differences;  ///< the first ones, in the order of the calls
  std::uint64_t count = 0;              ///< of all differences in the calls
};

TraceDiff diff(const Trace& first, const Trace& second, std::size_t most);

void to_json(Json& json, const Difference& difference);

}  // namespace clrepro
