#include "replay/cuda/access_plan.h"

#include "replay/touched_json.h"

template <>
struct nlohmann::adl_serializer<std::optional<std::uint32_t>> {
  static void to_json(json& out, std::optional<std::uint32_t> number) {
    out = number ? json(*number) : json();
  }
  static void from_json(const json& in, std::optional<std::uint32_t>& number) {
    if (!in.is_null()) number = in.get<std::uint32_t>();
  }
};

namespace clrepro {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(SourcePlace, file, line)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(BadAccess, launch, kernel, dimensions, place, reads, writes, argument,
                                   memory, start, size, offset, bytes, index, problem, proof, tensor,
                                   other_place)

namespace cuda {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(AccessPlan, library, patches, launches, finds_unwritten, finds_races,
                                   lists_touched, stopped_addresses, stopped_kernel)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(StoppedAccess, launch, address, bytes, instruction, writes)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(AccessLog, kernel, why_unchecked, bad, sharing_launches, touched, stopped)

namespace {

/// MessagePack, unlike JSON, takes any bytes as a string.
std::string message_of(const nlohmann::json& fields) {
  std::string bytes;
  nlohmann::json::to_msgpack(fields, bytes);
  return bytes;
}

}  // namespace

std::string packed(const AccessPlan& plan) { return message_of(plan); }
std::string packed(const AccessLog& log) { return message_of(log); }
AccessPlan plan_in(std::string_view bytes) { return nlohmann::json::from_msgpack(bytes); }
AccessLog log_in(std::string_view bytes) { return nlohmann::json::from_msgpack(bytes); }

}  // namespace cuda
}  // namespace clrepro
