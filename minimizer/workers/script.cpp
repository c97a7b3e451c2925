#include "minimizer/workers/script.h"

#include "base/streams.h"
#include "tools/sandbox.h"

namespace clrepro {

Run run_script(const std::filesystem::path& script, const std::filesystem::path& name,
               const std::filesystem::path& cache, const Candidate& candidate, Seconds timeout,
               const Cancelled& cancelled) {
  // As with C-Vise, the script also finds the candidate in its working folder, under the input's name.
  const ScratchFolder folder;
  const std::filesystem::path file = folder.path() / name;
  if (candidate.file.empty())
    save_trace(candidate.trace, file);
  else
    std::filesystem::copy_file(candidate.file, file);
  const Descriptor nothing = null_stream();
  Launch launch{.argv = {std::filesystem::absolute(script).string(), file.string()},
                .folder = folder.path(),
                .descriptors = {{0, nothing.get()}, {1, nothing.get()}, {2, nothing.get()}}};
  for (const auto& [variable, value] : private_caches(cache)) launch.environment[variable] = value;
  // No mark says that a candidate is the user's own, so a clrepro in the script must be told.
  if (!is_sandboxed() && !needs_consent()) launch.environment[sandbox_variable] = "no";
  // A script that is killed cannot clean up after itself.
  launch.environment["TMPDIR"] = folder.path().string();

  const auto start = std::chrono::steady_clock::now();
  Process process(launch);
  Run run;
  std::optional<int> status;
  while (!status && run.seconds < timeout && !cancelled()) {
    status = process.wait(Seconds(0.05));
    run.longest_wait = run.seconds = std::chrono::steady_clock::now() - start;
  }
  if (status == 0) run.outcome = candidate.trace.metadata.outcome;
  run.outcome.signature = status == 0 ? scripted_failure() : Signature{.kind = OutcomeKind::ok};
  return run;
}

}  // namespace clrepro
