// Confines a program with bubblewrap.
#include "tools/sandbox.h"

#include <algorithm>
#include <sstream>

#include "base/files.h"
#include "base/leftovers.h"
#include "format/environment.h"
#include "format/quirks.h"
#include "monitor/linux/proc.h"

namespace clrepro {
namespace {

namespace fs = std::filesystem;

constexpr std::array system_folders = {"/usr",
                                       "/lib",
                                       "/lib64",
                                       "/bin",
                                       "/sbin",
                                       "/opt",
                                       "/sys",
                                       "/etc/OpenCL",
                                       "/etc/alternatives",
                                       "/etc/ld.so.cache"};

bool contains(const fs::path& folder, const fs::path& path) {
  return std::ranges::mismatch(folder, path).in1 == folder.end();
}

/// Whether the folder holds the user's own files, and not just a program's.
bool is_personal(const fs::path& folder) {
  const char* const home = std::getenv("HOME");
  std::error_code ignored;
  const std::array places = {fs::path(home ? home : "/") / ".local", fs::current_path(ignored),
                             scratch_root()};
  return std::ranges::any_of(places, [&](const fs::path& place) {
    return contains(fs::weakly_canonical(folder, ignored), fs::weakly_canonical(place, ignored));
  });
}

std::vector<fs::path> paths_in_list(const std::string& list) {
  std::vector<fs::path> paths;
  std::istringstream items(list);
  for (std::string item; std::getline(items, item, ':');) paths.emplace_back(item);
  return paths;
}

/// bubblewrap's command line.
class Bubblewrap {
 public:
  Bubblewrap() {
    for (const char* folder : system_folders)
      // PoCL finds its headers through /lib/../share, so /lib must stay the link that it is.
      if (fs::is_symlink(folder) && fs::path(folder).parent_path() == "/")
        words.insert(words.end(), {"--symlink", fs::read_symlink(folder), folder});
      else
        words.insert(words.end(), {"--ro-bind-try", folder, folder});
  }

  void show(const fs::path& path) {
    const auto is_above = [&](const char* folder) { return contains(folder, path); };
    if (path.is_absolute() && std::ranges::none_of(system_folders, is_above))
      words.insert(words.end(), {"--ro-bind-try", path, path});
  }

  /// With the folder above its bin or lib, which has the rest of an installation. Of a personal folder, only
  /// the libraries are shown.
  void show_folder_of_programs(const fs::path& folder) {
    if (!folder.is_absolute()) return;
    const bool is_part =
        folder.filename() == "bin" || folder.filename() == "lib" || folder.filename() == "lib64";
    if (is_part && !is_personal(folder.parent_path())) return show(folder.parent_path());
    if (!is_personal(folder)) return show(folder);
    std::error_code ignored;
    for (const fs::path& file : fs::directory_iterator(folder, ignored))
      if (file.extension() == ".so" || file.filename().string().find(".so.") != std::string::npos) show(file);
  }

  void show_installation(const fs::path& file) {
    std::error_code ignored;
    if (!file.is_absolute()) return;
    show_folder_of_programs(fs::weakly_canonical(file, ignored).parent_path());
    if (fs::is_symlink(file, ignored)) show_folder_of_programs(file.parent_path());
    if (is_personal(file.parent_path())) show(file);
  }

  /// `vendors` is a library, an .icd file that names one, or a folder of those.
  void show_drivers(const fs::path& vendors) {
    std::error_code ignored;
    if (fs::is_directory(vendors, ignored)) {
      for (const fs::path& file : fs::directory_iterator(vendors, ignored))
        if (file.extension() == ".icd") show_drivers(file);
    } else if (vendors.extension() == ".icd") {
      show(vendors);
      std::string library = read_text(vendors);
      show_installation(library.substr(0, library.find_first_of("\r\n")));
    } else {
      show_installation(vendors);
    }
  }

  void show_gpus() {
    for (const auto& entry : fs::directory_iterator("/dev"))
      if (const std::string name = entry.path().filename();
          is_quirk(QuirkKind::device_node, name) || begins_with_quirk(QuirkKind::device_node_prefix, name))
        words.insert(words.end(), {"--dev-bind", entry.path(), entry.path()});
  }

  std::vector<std::string> words = {find_program({"bwrap"}).value_or("bwrap"),
                                    "--unshare-all",
                                    "--die-with-parent",
                                    "--new-session",
                                    "--cap-drop",
                                    "ALL",
                                    "--proc",
                                    "/proc",
                                    "--dev",
                                    "/dev",
                                    "--tmpfs",
                                    "/tmp",
                                    "--clearenv"};
};

bool steers_drivers(const std::string& name) {
  return name.starts_with("OCL_ICD_") || name == "CUDA_VISIBLE_DEVICES" || recorded_value(name, "");
}

}  // namespace

const std::string& why_no_sandbox() {
  static const std::string reason = []() -> std::string {
    if (!find_program({"bwrap"})) return "bubblewrap is not installed";
    const Finished trial = run_tool(in_sandbox({{"/bin/sh", "-c", ":"}}, {}), "", Seconds(30));
    return trial.succeeded() ? ""
                             : "bubblewrap does not work here: " + trial.err.substr(0, trial.err.find('\n'));
  }();
  return reason;
}

Launch in_sandbox(Launch launch, const Needs& needs) {
  for (const auto& [name, value] : own_environment())
    if (name == "PATH" || name == "LD_LIBRARY_PATH" || (needs.drivers && steers_drivers(name)))
      launch.environment.insert({name, value});
  launch.environment["HOME"] = needs.writable.empty() ? "/tmp" : needs.writable.front();
  const auto variable = [&](const char* name) {
    const auto found = launch.environment.find(name);
    return found == launch.environment.end() ? "" : found->second.value_or("");
  };

  Bubblewrap sandbox;
  // The program, and any that it runs under.
  for (const std::string& word : launch.argv)
    if (is_executable(word)) sandbox.show_installation(word);
  for (const fs::path& library : needs.libraries) sandbox.show_installation(library);
  for (const fs::path& folder : paths_in_list(variable("LD_LIBRARY_PATH")))
    sandbox.show_folder_of_programs(folder);
  if (needs.drivers) {
    sandbox.show_gpus();
    sandbox.show_drivers("/etc/OpenCL/vendors");
    sandbox.show_drivers(variable("OCL_ICD_VENDORS"));
    for (const fs::path& library : paths_in_list(variable("OCL_ICD_FILENAMES")))
      sandbox.show_installation(library);
  }
  for (const fs::path& path : needs.readable) sandbox.show(path);
  std::vector<std::string>& words = sandbox.words;
  for (const fs::path& path : needs.writable) words.insert(words.end(), {"--bind", path, path});
  for (const auto& [name, value] : launch.environment)
    if (value) words.insert(words.end(), {"--setenv", name, *value});
  launch.argv.insert(launch.argv.begin(), words.begin(), words.end());
  return launch;
}

}  // namespace clrepro
