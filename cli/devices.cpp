// clrepro devices: what can be replayed on.
#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "base/files.h"
#include "cli/commands.h"
#include "cli/output.h"
#include "format/text.h"
#include "replay/runner.h"

namespace clrepro {
namespace {

int devices_command(bool json) {
  std::vector<ListedDevice> devices;
  for (const ApiName api : all_apis) std::ranges::move(list_devices(api), std::back_inserter(devices));
  Json list = Json::array();
  for (const auto& [index, device] : devices) {
    list.emplace_back(device)["index"] = index;
    if (!json) fmt::print("{:<8} {}\n", index, printable(to_string(device)));
  }
  if (json) print_json({{"devices", list}});
  if (devices.empty())
    warn("there is no OpenCL device; install a driver, such as pocl-opencl-icd, and check OCL_ICD_VENDORS");
  return 0;
}

}  // namespace

void add_devices(Command& root) {
  const auto json = std::make_shared<bool>();
  root.command("devices", "List the devices that can be replayed on", "clrepro devices")
      .json(*json)
      .action([json] { return devices_command(*json); });
}

}  // namespace clrepro
