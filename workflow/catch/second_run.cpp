#include "workflow/catch/second_run.h"

#include <cstdlib>

#include "base/files.h"
#include "base/streams.h"

namespace clrepro {

std::string script_from_second_run(const std::vector<std::string>& application, const ScriptWatcher& watcher,
                                   const Cancelled& cancelled) {
  const ScratchFolder folder;
  write_file(folder.path() / "sitecustomize.py", watcher.source);
  const Descriptor nothing = null_stream();
  const Descriptor log = open_log(folder.path() / "output");
  Launch launch{.argv = application,
                .environment = {watcher.environment.begin(), watcher.environment.end()},
                .descriptors = {{0, nothing.get()}, {1, log.get()}, {2, log.get()}}};
  const char* const path = std::getenv("PYTHONPATH");
  launch.environment["PYTHONPATH"] = folder.path().string() + (path ? ":" + std::string(path) : "");
  Process process(launch);
  while (!process.wait(Seconds(0.1)))
    if (cancelled()) return "";
  const std::filesystem::path script = folder.path() / "repro.py";
  return std::filesystem::exists(script) ? read_file(script) : "";
}

}  // namespace clrepro
