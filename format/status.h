// What the statuses of each API mean. Code outside an API's folders never looks at a status's number.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "format/api/registry.h"

namespace clrepro {

/// What a driver says about the cause when it refuses a call.
enum class Refusal : std::uint8_t {
  by_circumstance,    ///< resources, or something else that is not in the arguments
  invalid_on_device,  ///< the arguments are wrong here, and may be right on another device
  invalid,            ///< the arguments are wrong
  not_built,          ///< likewise: the program has no executable
};

struct StatusMeaning {
  Refusal refusal = Refusal::by_circumstance;
  bool refuses_program = false;  ///< the compiler has not accepted it
  /// A call that waits for commands, on a valid queue, reports by this status that one of them has died.
  bool is_device_failure = false;
  bool is_sticky = false;  ///< after that, every call of the process returns it
  bool is_out_of_memory = false;
  bool is_hardware_fault = false;
  bool says_copy_overlaps = false;
  bool is_foreign_to_launches = false;  ///< the specification names no case in which a launch returns it
  bool names_missing_object = false;  ///< as when the application goes on without one that it failed to make
};

struct ApiDescription {
  std::string_view name;  ///< as people write it
  std::string_view key;   ///< as in the JSON
  std::string (*status_name)(std::int32_t status);
  StatusMeaning (*meaning_of)(std::int32_t status);
  /// One wild access gives any of these, by where it happens to land and by which thread gets there first.
  std::span<const std::int32_t> wild_access_statuses = {};
};
const ApiDescription& describe(ApiName api);

inline std::string_view name_of(ApiName api) { return describe(api).name; }
inline std::string status_name(ApiName api, std::int32_t status) { return describe(api).status_name(status); }

/// The statuses that stand for the same failure as this one, the usual one first.
std::vector<std::int32_t> alike_statuses(ApiName api, std::int32_t status);

}  // namespace clrepro
