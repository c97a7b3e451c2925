#include "minimizer/workers/script.h"

#include <fcntl.h>

#include "base/files.h"

namespace clrepro {

Reply run_script(const std::filesystem::path& script, const std::filesystem::path& name,
                 const std::filesystem::path& cache, const Subject& subject, Seconds timeout,
                 const Cancelled& cancelled) {
  // As with C-Vise, the script also finds the candidate in its working folder, under the input's name.
  const ScratchFolder folder;
  const std::filesystem::path file = folder.path() / name;
  if (subject.file.empty())
    save_trace(subject.trace, file);
  else
    std::filesystem::copy_file(subject.file, file);
  const Descriptor nothing = open_file("/dev/null", O_RDWR);
  Launch launch{.argv = {std::filesystem::absolute(script).string(), file.string()},
                .folder = folder.path(),
                .descriptors = {{0, nothing.get()}, {1, nothing.get()}, {2, nothing.get()}}};
  for (const auto& [variable, value] : private_caches(cache)) launch.environment[variable] = value;
  // A script that is killed cannot clean up after itself.
  launch.environment["TMPDIR"] = folder.path().string();

  const auto start = std::chrono::steady_clock::now();
  Process process(launch);
  Reply reply;
  std::optional<int> status;
  while (!status && reply.seconds < timeout && !cancelled()) {
    status = process.wait(Seconds(0.05));
    reply.longest_wait = reply.seconds = std::chrono::steady_clock::now() - start;
  }
  if (status == 0) reply.outcome = subject.trace.metadata.outcome;
  reply.outcome.signature = status == 0 ? scripted_failure() : Signature{.kind = OutcomeKind::ok};
  return reply;
}

}  // namespace clrepro
