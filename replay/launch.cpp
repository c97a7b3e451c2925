// The player's command line and environment.
#include <fmt/core.h>
#include <sys/resource.h>

#include <algorithm>
#include <cstdlib>

#include "format/environment.h"
#include "monitor/linux/proc.h"
#include "replay/device_name.h"
#include "replay/player_process.h"

namespace clrepro {
namespace {

namespace fs = std::filesystem;

/// The library that an .icd file names, or the file itself.
std::string library_of(const std::string& device) {
  const fs::path installed = "/etc/OpenCL/vendors" / fs::path(device);
  const fs::path file = fs::exists(device) || !fs::exists(installed) ? fs::path(device) : installed;
  if (!fs::exists(file) && file.extension() != ".icd" && !file.has_parent_path())
    return device;  // for dlopen to find
  if (!fs::is_regular_file(file))
    throw Error(fmt::format("there is no driver at {}; `clrepro devices` lists the installed ones", device));
  if (file.extension() != ".icd") return fs::absolute(file);
  const std::string text = read_file(file);
  const std::size_t begin = text.starts_with("\xEF\xBB\xBF") ? 3 : 0;
  return text.substr(begin, text.find_first_of("\r\n") - begin);
}

void bind_if_there(std::vector<std::string>& argv, const char* how, const fs::path& path) {
  if (path.is_absolute() && path != "/") argv.insert(argv.end(), {how, path, path});
}

}  // namespace

Launch player_launch(const ReplayOptions& options, const Metadata& recorded, const fs::path& scratch) {
  Launch launch{.argv = {shipped_file("clrepro-player")}};
  const auto offer = [&](const std::string& name, const std::string& value) {
    if (!std::getenv(name.c_str())) launch.environment.insert({name, value});
  };
  // These settings add devices, which would change the indices that `devices` shows.
  for (const auto& [name, value] : recorded.application.environment)
    if (may_replay(name, value) && !(is_device_index(options.device) &&
                                     (name == "RUSTICL_ENABLE" || name == "LP_CL" || name == "POCL_DEVICES")))
      offer(name, value);
  const std::string library = is_driver_path(options.device) ? library_of(options.device) : "";
  for (const HiddenDevice& hidden : hidden_devices)
    if (names_part_of(hidden.name, options.device) || names_part_of(hidden.library, library) ||
        (hidden.name == "rusticl" && names_part_of("llvmpipe", options.device)))
      offer(hidden.variable, hidden.value);
  if (!library.empty()) {
    fs::create_directories(scratch / "vendors");
    write_file(scratch / "vendors/chosen.icd", library + "\n");
    launch.environment["OCL_ICD_VENDORS"] = scratch / "vendors/";
    launch.environment["OCL_ICD_FILENAMES"] = std::nullopt;
  }
  for (const auto& [name, value] : options.environment) launch.environment[name] = value;

  constexpr std::uint64_t smallest_stack = 256 << 10;
  rlimit stack{};
  if (::getrlimit(RLIMIT_STACK, &stack) == 0 && recorded.application.stack_limit != 0)
    launch.stack_limit =
        std::min<std::uint64_t>(std::max(recorded.application.stack_limit, smallest_stack), stack.rlim_max);
  return launch;
}

Launch sandboxed(Launch launch, const Job& job, const fs::path& scratch) {
  const auto bubblewrap = find_program({"bwrap"});
  if (!bubblewrap) throw Error("--sandbox needs bubblewrap; install the package of that name");
  std::vector<std::string> argv = {*bubblewrap,     "--unshare-all", "--die-with-parent",
                                   "--new-session", "--cap-drop",    "ALL",
                                   "--proc",        "/proc",         "--dev",
                                   "/dev",          "--tmpfs",       "/tmp",
                                   "--clearenv"};
  for (const char* folder : {"/usr", "/lib", "/lib64", "/bin", "/sbin", "/opt", "/sys", "/etc/OpenCL",
                             "/etc/alternatives", "/etc/ld.so.cache"})
    // PoCL finds its headers through /lib/../share, so /lib must stay the link that it is.
    if (fs::is_symlink(folder) && fs::path(folder).parent_path() == "/")
      argv.insert(argv.end(), {"--symlink", fs::read_symlink(folder), folder});
    else
      bind_if_there(argv, "--ro-bind-try", folder);
  for (const auto& entry : fs::directory_iterator("/dev"))
    if (const std::string name = entry.path().filename(); name == "dri" || name == "kfd" || name == "dxg" ||
                                                          name.starts_with("nvidia") ||
                                                          name.starts_with("mali"))
      bind_if_there(argv, "--dev-bind", entry.path());
  bind_if_there(argv, "--ro-bind", launch.argv.front());
  bind_if_there(argv, "--bind", scratch);
  for (const std::string& trace : job.data) bind_if_there(argv, "--ro-bind", trace);
  bind_if_there(argv, "--ro-bind", job.trace);
  for (const std::string& output : {job.observed, job.sync_log})
    if (!output.empty()) {
      write_file(output, "");
      bind_if_there(argv, "--bind", output);
    }
  // A driver outside the system's folders comes with its prefix: the folder above its lib.
  if (const std::string library = read_text(scratch / "vendors/chosen.icd"); !library.empty()) {
    const fs::path folder = fs::path(library).parent_path();
    bind_if_there(argv, "--ro-bind-try", folder.filename() == "lib" ? folder.parent_path() : folder);
  }

  for (char** entry = environ; *entry; ++entry) {
    const std::string_view setting = *entry;
    const std::string name(setting.substr(0, setting.find('=')));
    if (name == "PATH" || name == "LD_LIBRARY_PATH" || name.starts_with("OCL_ICD_") ||
        recorded_value(name, ""))
      launch.environment.insert({name, std::getenv(name.c_str())});
  }
  launch.environment["HOME"] = scratch;
  for (const auto& [name, value] : launch.environment)
    if (value) argv.insert(argv.end(), {"--setenv", name, *value});
  if (const auto vendors = launch.environment["OCL_ICD_VENDORS"];
      vendors && !vendors->starts_with(scratch.native()))
    bind_if_there(argv, "--ro-bind-try", *vendors);
  launch.argv.insert(launch.argv.begin(), argv.begin(), argv.end());
  return launch;
}

}  // namespace clrepro
