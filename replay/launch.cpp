#include "replay/launch.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>

#include "base/system.h"
#include "base/text.h"
#include "format/environment.h"
#include "replay/device_name.h"

namespace clrepro {
namespace {

namespace fs = std::filesystem;

constexpr const char* cuda_player = "clrepro-cuda-player";

/// A 32-bit program has met a driver of that width.
std::string player_for(const Metadata& recorded) {
  if (recorded.api == ApiName::cuda) return cuda_player;
  if (!on_windows) return "clrepro-player";
  const char* const chosen = std::getenv("CLREPRO_PLAYER_BITS");
  const std::string bits =
      chosen && *chosen != '\0' ? chosen : std::to_string(recorded.application.pointer_bits);
  if (bits != "32" && bits != "64") throw Error("CLREPRO_PLAYER_BITS must be 32 or 64");
  return bits == "32" ? "clrepro-player32.exe" : "clrepro-player.exe";
}

/// The library that an .icd file names, or the file itself.
std::string library_of(const std::string& device) {
  const fs::path installed = "/etc/OpenCL/vendors" / fs::path(device);
  const fs::path file = fs::exists(device) || !fs::exists(installed) ? fs::path(device) : installed;
  if (!fs::exists(file) && file.extension() != ".icd" && !file.has_parent_path())
    return device;  // for dlopen to find
  if (!fs::is_regular_file(file))
    throw Error(fmt::format("there is no driver at {}; `clrepro devices` lists the installed ones", device));
  if (file.extension() != ".icd") return fs::absolute(file).string();
  const std::string text = without_byte_order_mark(read_file(file));
  return text.substr(0, text.find_first_of("\r\n"));
}

}  // namespace

bool has_cuda_support() { return find_shipped_file(cuda_player).has_value(); }

Launch player_launch(const RunOptions& options, const Metadata& recorded, const fs::path& scratch) {
  const bool is_cuda = recorded.api == ApiName::cuda;
  if (is_cuda) require_linux("CUDA", exit_cannot_run);
  if (is_cuda && !has_cuda_support())
    throw Error("this build of clrepro cannot replay CUDA; build it where there are CUDA headers",
                exit_cannot_run);
  if (is_cuda && is_driver_path(options.device))
    throw Error("a CUDA trace runs on the installed driver; name a GPU, as in --device cuda:0");
  Launch launch{.argv = {shipped_file(player_for(recorded)).string()}};
  const auto offer = [&](const std::string& name, const std::string& value) {
    if (!std::getenv(name.c_str())) launch.environment.insert({name, value});
  };
  // An index must mean what `devices` shows.
  for (const auto& [name, value] : recorded.application.environment)
    if (may_replay(name, value) &&
        !(is_device_index(options.device) && is_quirk(QuirkKind::device_list_variable, name)))
      offer(name, value);
  const std::string library = is_driver_path(options.device) ? library_of(options.device) : "";
  // Naming a driver asks for the device that it hides.
  for (const Quirk& hidden : quirks(QuirkKind::hidden_device_variable))
    if (names_part_of(hidden.driver, options.device) ||
        mentions(library, hidden.driver, QuirkKind::library_name) ||
        mentions(options.device, hidden.driver, QuirkKind::device_name))
      offer(std::string(hidden.text), std::string(hidden.value));
  if (!library.empty() && on_windows) {
    launch.environment["OCL_ICD_FILENAMES"] = library;
  } else if (!library.empty()) {
    fs::create_directories(scratch / "vendors");
    write_file(scratch / "vendors/chosen.icd", library + "\n");
    launch.environment["OCL_ICD_VENDORS"] = (scratch / "vendors/").string();
    launch.environment["OCL_ICD_FILENAMES"] = std::nullopt;
  }
  for (const auto& [name, value] : options.environment) launch.environment[name] = value;

  constexpr std::uint64_t smallest_stack = 256 << 10;
  if (recorded.application.stack_limit != 0)
    launch.stack_limit = std::max(recorded.application.stack_limit, smallest_stack);
  // Another driver needs other room.
  if (recorded.application.memory_limit != 0 && options.device.empty() && !options.gdb)
    launch.memory_limit = recorded.application.memory_limit;
  return launch;
}

}  // namespace clrepro
