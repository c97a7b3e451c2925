// Confines a player with bubblewrap.
#include <unistd.h>

#include <cstdlib>

#include "format/environment.h"
#include "format/quirks.h"
#include "monitor/linux/proc.h"
#include "replay/launch.h"

namespace clrepro {
namespace {

namespace fs = std::filesystem;

void bind_if_there(std::vector<std::string>& argv, const char* how, const fs::path& path) {
  if (path.is_absolute() && path != "/") argv.insert(argv.end(), {how, path, path});
}

}  // namespace

Launch sandboxed(Launch launch, const RunFiles& files, const fs::path& scratch) {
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
    if (const std::string name = entry.path().filename();
        is_quirk(QuirkKind::device_node, name) || begins_with_quirk(QuirkKind::device_node_prefix, name))
      bind_if_there(argv, "--dev-bind", entry.path());
  // The player, and any program that it runs under.
  for (const std::string& program : launch.argv)
    if (is_executable(program)) bind_if_there(argv, "--ro-bind", program);
  bind_if_there(argv, "--bind", scratch);
  for (const fs::path& trace : files.data) bind_if_there(argv, "--ro-bind", trace);
  bind_if_there(argv, "--ro-bind", files.trace);
  for (const fs::path& output : {files.observed, files.sync_log})
    if (!output.empty()) {
      write_file(output, "");
      bind_if_there(argv, "--bind", output);
    }
  // A driver outside the system's folders comes with its prefix: the folder above its lib.
  if (const std::string library = read_text(scratch / chosen_driver_file); !library.empty()) {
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
