#include "replay/backend.h"

#include <fmt/core.h>

#include <fstream>

#include "base/system.h"
#include "base/text.h"
#include "model/gaps.h"
#include "replay/check.h"
#include "replay/device_name.h"
#include "replay/opencl/accesses/access_check.h"
#include "replay/opencl/kernel_check.h"
#include "replay/opencl/simulation.h"

namespace clrepro {
namespace {

namespace fs = std::filesystem;

constexpr const char* installed_drivers = "/etc/OpenCL/vendors";

/// A 32-bit program has met a driver of that width.
std::string player_for(const Metadata& recorded) {
  if (!on_windows) return "clrepro-player";
  const char* const chosen = std::getenv("CLREPRO_PLAYER_BITS");
  const std::string bits =
      chosen && *chosen != '\0' ? chosen : std::to_string(recorded.application.pointer_bits);
  if (bits != "32" && bits != "64") throw Error("CLREPRO_PLAYER_BITS must be 32 or 64");
  return bits == "32" ? "clrepro-player32.exe" : "clrepro-player.exe";
}

std::string library_in(const fs::path& icd_file) {
  std::string line;
  std::getline(std::ifstream(icd_file), line);
  return without_byte_order_mark(line.substr(0, line.find('\r')));
}

/// The library that an .icd file names, or the file itself.
std::string library_of(const std::string& device) {
  const fs::path installed = installed_drivers / fs::path(device);
  const fs::path file = fs::exists(device) || !fs::exists(installed) ? fs::path(device) : installed;
  if (!fs::exists(file) && file.extension() != ".icd" && !file.has_parent_path())
    return device;  // for dlopen to find
  if (!fs::is_regular_file(file))
    throw Error(fmt::format("there is no driver at {}; `clrepro devices` lists the installed ones", device));
  return file.extension() == ".icd" ? library_in(file) : fs::absolute(file).string();
}

class OpenclPlayers : public PlayerBackend {
 public:
  // No loader lists Oclgrind, so its name stands for its library.
  RunOptions resolved(RunOptions options) const override {
    options = with_plain_device(std::move(options));
    for (std::string* name : {&options.place.device, &options.reference}) {
      if (*name != "oclgrind") continue;
      require_linux("Oclgrind");
      const auto library = find_oclgrind();
      if (!library) throw Error("Oclgrind is not installed; install the package oclgrind");
      *name = library->string();
    }
    return options;
  }

  Launch player(const RunOptions& options, const Metadata& recorded, const fs::path& scratch) const override {
    Launch launch{.argv = {shipped_file(player_for(recorded)).string()}};
    const std::string& device = options.place.device;
    const std::string library = is_driver_path(device) ? library_of(device) : "";
    // Naming a driver asks for the device that it hides.
    for (const Quirk& hidden : quirks(QuirkKind::hidden_device_variable))
      if (const std::string variable(hidden.text);
          !std::getenv(variable.c_str()) && (names_part_of(hidden.driver, device) ||
                                             mentions(library, hidden.driver, QuirkKind::library_name) ||
                                             mentions(device, hidden.driver, QuirkKind::device_name)))
        launch.environment[variable] = hidden.value;
    if (!library.empty()) launch.environment[chosen_driver_variable] = library;
    if (!library.empty() && on_windows) {
      launch.environment["OCL_ICD_FILENAMES"] = library;
    } else if (!library.empty()) {
      fs::create_directories(scratch / "vendors");
      write_file(scratch / "vendors/chosen.icd", library + "\n");
      launch.environment["OCL_ICD_VENDORS"] = (scratch / "vendors/").string();
      launch.environment["OCL_ICD_FILENAMES"] = std::nullopt;
    }
    return launch;
  }

  void add_needs(const RunOptions& options, Needs& needs) const override {
    if (const auto log = oclgrind_log(options)) needs.writable.push_back(*log);
  }

  std::optional<AccessReport> check_accesses(const Trace& trace, const AccessQuestion& question,
                                             const RunOptions& options, const RunWith& run) const override {
    return opencl::check_accesses(trace, question, options, run);
  }

  void check_kernels(const Trace& trace, const RunOptions& options, const RunWith& run,
                     const RunVariant& run_variant, Run& result) const override {
    opencl::check_kernels(trace, options, run, run_variant, result);
  }

  std::vector<std::string> hidden_drivers() const override {
    const char* const variable = std::getenv("OCL_ICD_VENDORS");
    const fs::path chosen = variable ? variable : "";
    if (chosen.empty() || on_windows) return {};
    std::vector<std::string> hidden;
    std::error_code ignored;
    for (const fs::path& file : fs::directory_iterator(installed_drivers, ignored)) {
      const bool is_offered = fs::exists(chosen / file.filename(), ignored) ||
                              chosen.filename() == file.filename() ||
                              chosen.filename() == fs::path(library_in(file)).filename();
      if (file.extension() == ".icd" && !is_offered) hidden.push_back(file.filename().string());
    }
    std::ranges::sort(hidden);
    return hidden;
  }
};

}  // namespace

const PlayerBackend& opencl_players() {
  static const OpenclPlayers players;
  return players;
}

}  // namespace clrepro
