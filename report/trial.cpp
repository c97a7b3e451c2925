#include "report/trial.h"

#include <fcntl.h>
#include <fmt/core.h>

#include <algorithm>
#include <csignal>
#include <fstream>

#include "base/files.h"
#include "format/environment.h"
#include "format/failure.h"
#include "format/text.h"
#include "monitor/verdict.h"

namespace clrepro {
namespace {

namespace fs = std::filesystem;
using Clock = std::chrono::steady_clock;

/// A few runs show that a failure is steady; one that is not gets more, for as long as runs are quick.
bool wants_another(const Trial& trial, Clock::time_point start, const TrialOptions& options) {
  const bool steady = trial.failures == trial.runs;
  return !options.cancelled() && trial.runs < (steady ? 5U : 20U) &&
         (trial.runs == 0 || Clock::now() - start < Seconds(steady ? 10 : 20));
}

std::string last_lines(std::string_view text) {
  constexpr std::size_t longest = 2000;
  if (text.size() > longest) text.remove_prefix(text.size() - longest);
  return std::string(text.size() == longest ? text.substr(text.find('\n') + 1) : text);
}

struct Watched {
  std::optional<Ending> ending;  ///< nothing if it was stopped
  pid_t pid = 0;
  std::string output;
};

Watched run_watched(Launch launch, bool use_ptrace, Seconds limit, const TrialOptions& options) {
  const fs::path log = launch.folder / "output";
  const Descriptor nothing = open_file("/dev/null", O_RDONLY);
  const Descriptor output = open_file(log, O_WRONLY | O_CREAT | O_TRUNC);
  launch.descriptors = {{0, nothing.get()}, {1, output.get()}, {2, output.get()}};
  const Process process(launch);
  Watch watch(process.pid(), use_ptrace);
  Watched watched{.pid = process.pid()};
  for (const auto start = Clock::now();
       !watched.ending && Clock::now() - start < limit && !options.cancelled();)
    watched.ending = watch.wait(Seconds(0.05));
  std::ifstream in(log);
  in.seekg(std::max<std::streamoff>(static_cast<std::streamoff>(fs::file_size(log)) - 65536, 0));
  watched.output.assign(std::istreambuf_iterator<char>(in), {});
  return watched;
}

bool crashed_alike(const Signature& wanted, const Watched& run) {
  // Which call the program was in is not known, so it counts as being in one throughout.
  const Signature seen = judge_ending(*run.ending, {.open = {{0, FunctionId::clFinish, run.pid}}}).signature;
  if (wanted.signal == 0)
    return run.ending->how == Ending::How::exited && run.ending->code == wanted.code &&
           run.ending->code != 0 && run.output.find("repro.c:") == std::string::npos;
  if (!run.ending->stack) return seen.signal == wanted.signal;
  const auto library = [](const std::string& module) { return module.substr(0, module.find(".so")); };
  return seen.signal == wanted.signal && (wanted.kernel.empty() || seen.kernel == wanted.kernel) &&
         (wanted.text.empty() || seen.text == wanted.text) &&
         (wanted.module.empty() || library(seen.module) == library(wanted.module));
}

bool ended_alike(const Outcome& outcome, const Watched& run) {
  const Signature& wanted = outcome.signature;
  if (!run.ending) return false;
  if (is_kernel_assertion(outcome))
    return run.ending->code == SIGABRT && run.output.find("clrepro_assert: ") != std::string::npos;
  const auto says = [&](std::string_view words) {
    return run.ending->code == 1 && run.output.find(words) != std::string::npos;
  };
  switch (wanted.kind) {
    case OutcomeKind::crash:
      return crashed_alike(wanted, run);
    case OutcomeKind::hang:
      return run.ending->how == Ending::How::signalled && run.ending->code == SIGALRM;
    case OutcomeKind::out_of_bounds:
      return says(" bytes past the end") || says(" bytes before the start");
    case OutcomeKind::wrong_result:
      return says("wrong result at byte");
    default:
      return says(fmt::format("OpenCL error {}\n", wanted.code));
  }
}

std::string ending_text(const Watched& run) {
  if (!run.ending) return "it ran out of time";
  if (run.ending->how == Ending::How::signalled)
    return fmt::format("it died of {}", signal_name(run.ending->code));
  return fmt::format("it exited with status {}", run.ending->code);
}

Launch program_launch(const fs::path& folder, const Application& application, const ReplayOptions& replay) {
  Launch launch{.argv = {folder / "a.out"}, .folder = folder};
  for (const auto& [name, value] : application.environment)
    if (may_replay(name, value)) launch.environment[name] = value;
  if (std::error_code ignored; fs::is_regular_file(replay.device, ignored))
    for (const char* name : {"OCL_ICD_VENDORS", "OCL_ICD_FILENAMES"})
      launch.environment[name] = fs::absolute(replay.device);
  if (application.stack_limit != 0) launch.stack_limit = application.stack_limit;
  return launch;
}

}  // namespace

Trial replay_trial(const fs::path& trace, const Metadata& recorded, const TrialOptions& options, Run& last) {
  Trial trial;
  Runner runner(options.replay);
  for (const auto start = Clock::now(); wants_another(trial, start, options);) {
    Run run = runner.run({.trace = trace, .timeout = options.timeout, .cancelled = options.cancelled});
    trial.obstacle = run.obstacle;
    if (!run.obstacle.empty() || options.cancelled()) break;
    const bool alike =
        run.outcome.failed() && (!recorded.outcome.failed() || same_as_recorded(recorded, run));
    ++trial.runs;
    if (alike) {
      ++trial.failures;
      trial.output = last_lines(run.output);
    } else {
      trial.other_ending = summarize(run.outcome);
    }
    if (alike || trial.failures == 0) last = std::move(run);
    if (trial.failures == 0 && !recorded.outcome.failed()) break;
  }
  if (trial.runs == 0 && trial.obstacle.empty()) trial.obstacle = "clrepro was interrupted";
  return trial;
}

Trial program_trial(const Reproducer& reproducer, const Trace& trace, const TrialOptions& options) {
  const auto compiler = find_program({"cc", "gcc", "clang"});
  if (!compiler) return {.obstacle = "this machine has no C compiler"};
  const ScratchFolder scratch;
  write_reproducer(reproducer, *trace.store, scratch.path());
  Launch build{.argv = {*compiler, "repro.c", "-lOpenCL"},
               .environment = {{"TMPDIR", scratch.path()}, {"LC_ALL", "C"}},
               .folder = scratch.path()};
  if (reproducer.threaded) build.argv.emplace_back("-lpthread");
  const Watched built = run_watched(build, false, Seconds(120), options);
  if (options.cancelled()) return {.obstacle = "clrepro was interrupted"};
  if (!built.ending || built.ending->code != 0) {
    const bool lacks_opencl = built.output.find("CL/cl.h: No such") != std::string::npos ||
                              built.output.find("-lOpenCL") != std::string::npos;
    return {.obstacle = lacks_opencl ? "this machine lacks the OpenCL headers or libOpenCL.so"
                                     : "it did not build here: " +
                                           (built.ending ? built.output.substr(0, 300) : ending_text(built))};
  }

  Trial trial;
  const Launch launch = program_launch(scratch.path(), trace.metadata.application, options.replay);
  for (const auto start = Clock::now(); wants_another(trial, start, options);) {
    const Watched run = run_watched(launch, true, options.timeout + Seconds(5 * exported_timeout), options);
    if (options.cancelled()) break;
    ++trial.runs;
    if (ended_alike(trace.metadata.outcome, run)) {
      ++trial.failures;
      trial.output = last_lines(run.output);
    } else {
      trial.other_ending = ending_text(run);
    }
  }
  if (trial.runs == 0) trial.obstacle = "clrepro was interrupted";
  return trial;
}

}  // namespace clrepro
