#include "format/metadata.h"

#include <fmt/core.h>

#include <array>
#include <sstream>

#include "base/paths.h"
#include "format/text.h"

namespace clrepro {
namespace {

constexpr std::array device_fields = {
    &Device::platform_name, &Device::platform_version, &Device::name,
    &Device::vendor,        &Device::version,          &Device::driver_version,
    &Device::library,       &Device::extensions,       &Device::limits};

}  // namespace

std::string_view tool_version() { return CLREPRO_VERSION; }

std::vector<std::string> texts_of(const Device& device) {
  std::vector<std::string> texts;
  texts.reserve(device_fields.size());
  for (const auto field : device_fields) texts.push_back(device.*field);
  return texts;
}

Device device_from(std::vector<std::string> texts, std::uint64_t type) {
  Device device{.type = type};
  texts.resize(device_fields.size());
  for (std::size_t i = 0; i < device_fields.size(); ++i) device.*device_fields.at(i) = std::move(texts[i]);
  return device;
}

std::uint64_t limit_of(const Device& device, Limit limit) {
  std::istringstream numbers(device.limits);
  std::uint64_t number = 0;
  for (int i = 0; i <= static_cast<int>(limit); ++i) numbers >> number;
  return numbers ? number : 0;
}

bool same_driver(const Device& first, const Device& second) {
  // A vendor's builds for Windows, in either width, and for Linux may all describe themselves alike.
  const bool any_is_windows =
      as_windows_sees(first.library).ends_with(".dll") || as_windows_sees(second.library).ends_with(".dll");
  if (any_is_windows &&
      as_windows_sees(last_part(first.library)) != as_windows_sees(last_part(second.library)))
    return false;
  return first.platform_name == second.platform_name && first.platform_version == second.platform_version &&
         first.name == second.name && first.driver_version == second.driver_version;
}

std::string to_string(const Device& device) {
  return printable(
      fmt::format("{} ({}, driver {})", device.name, device.platform_name, device.driver_version));
}

bool Metadata::is_restore(std::uint64_t call) const {
  const auto range = std::ranges::upper_bound(restores, call, {}, &CallRange::end);
  return range != restores.end() && range->first <= call;
}

const Device* Metadata::device() const {
  const Device* found = nullptr;
  for (const Device& candidate : devices)
    if (candidate.device != ObjectId{} && (candidate.used || !found)) found = &candidate;
  return found;
}

void move_to(Metadata& metadata, Device seen) {
  const Device* recorded = metadata.device();
  if (!recorded || same_driver(*recorded, seen)) return;
  seen.platform = recorded->platform;
  seen.device = recorded->device;
  seen.used = true;
  metadata.devices[recorded - metadata.devices.data()] = std::move(seen);
}

}  // namespace clrepro
