#include "replay/device_choice.h"

#include <algorithm>
#include <cstdlib>
#include <fstream>

#include "base/files.h"
#include "format/trace.h"
#include "replay/device_name.h"
#include "replay/runner.h"

namespace clrepro {

static std::string library_in(const std::filesystem::path& icd_file) {
  std::string library;
  std::getline(std::ifstream(icd_file), library);
  return library;
}

void require_device(const std::string& name) {
  if (name.empty()) return;
  const auto is_named = [&](const ListedDevice& gpu) {
    return name == "cuda" || gpu.index == name || names_part_of(name, gpu.device.name);
  };
  if (!is_driver_path(name) && std::ranges::any_of(list_devices(ApiName::cuda), is_named)) return;
  const ScratchFolder scratch;
  const std::filesystem::path no_calls = scratch.path() / "empty.cltrace";
  save_trace({}, no_calls);
  if (const Run run = Runner().run({.trace = no_calls}, {.device = name}); !run.obstacle.empty())
    throw Error(run.obstacle);
}

std::vector<std::string> hidden_drivers() {
  namespace fs = std::filesystem;
  const char* const variable = std::getenv("OCL_ICD_VENDORS");
  const fs::path chosen = variable ? variable : "";
  if (chosen.empty() || on_windows) return {};
  std::vector<std::string> hidden;
  std::error_code ignored;
  for (const auto& entry : fs::directory_iterator("/etc/OpenCL/vendors", ignored)) {
    const fs::path& file = entry.path();
    const bool is_offered = fs::exists(chosen / file.filename(), ignored) ||
                            chosen.filename() == file.filename() ||
                            chosen.filename() == fs::path(library_in(file)).filename();
    if (file.extension() == ".icd" && !is_offered) hidden.push_back(file.filename().string());
  }
  std::ranges::sort(hidden);
  return hidden;
}

}  // namespace clrepro
