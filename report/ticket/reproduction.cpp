#include "report/ticket/reproduction.h"

#include <fmt/core.h>

#include <algorithm>
#include <fstream>

#include "base/files.h"
#include "base/signals.h"
#include "base/streams.h"
#include "base/system.h"
#include "base/terminal.h"
#include "format/environment.h"
#include "format/failure.h"
#include "format/text.h"
#include "monitor/gpu_resets.h"
#include "monitor/verdict.h"
#include "replay/repeat.h"
#include "replay/runner.h"
#include "replay/same_failure.h"
#include "tools/sandbox.h"

namespace clrepro {
namespace {

namespace fs = std::filesystem;
using Clock = std::chrono::steady_clock;

/// A few runs show that a failure is steady; one that is not gets more, for as long as runs are quick.
bool is_measured(Rate rate, Seconds spent) {
  return rate.runs >= (rate.steady() ? 5U : 20U) || spent >= Seconds(rate.steady() ? 10 : 20);
}

std::string last_lines(std::string_view text) {
  constexpr std::size_t longest = 2000;
  if (text.size() > longest) text.remove_prefix(text.size() - longest);
  return std::string(text.size() == longest ? text.substr(text.find('\n') + 1) : text);
}

struct Watched {
  std::optional<Ending> ending;  ///< nothing if it was stopped
  ProcessId pid = 0;
  std::string output;
};

/// In a sandbox the program is not our child, so a shell sends a byte in its name before it becomes the
/// program.
constexpr int announcement = 3;

/// Without ptrace, only the sandbox learns how its program has ended, and passes that on as a shell does.
Ending ending_by_exit_code(int code) {
  constexpr int first_signal = 128;
  if (code > first_signal) return {.how = Ending::How::signalled, .code = code - first_signal};
  return {.how = Ending::How::exited, .code = code};
}

/// Only the program that uses the drivers gets a stack if it crashes.
Watched run_watched(Launch launch, bool uses_drivers, Seconds limit, const Cancelled& cancelled) {
  const fs::path log = launch.folder / "output";
  fs::remove(log);
  const Descriptor nothing = null_stream();
  const Descriptor output = open_log(log);
  launch.descriptors = {{0, nothing.get()}, {1, output.get()}, {2, output.get()}};
  std::array<Descriptor, 2> line;
  if (is_sandboxed() && uses_drivers) {
    line = connected_pair();
    identify_senders(line[0]);
    launch.descriptors[announcement] = line[1].get();
    launch.argv.insert(launch.argv.begin(),
                       {"sh", "-c", fmt::format(R"(echo >&{0}; exec "$0" {0}>&-)", announcement)});
  }
  const Needs needs{.writable = {launch.folder}, .libraries = {launch.argv.back()}, .drivers = uses_drivers};
  Process process(confined(std::move(launch), needs));
  Watched watched{.pid = process.pid()};
  line[1] = Descriptor();
  if (std::string byte(1, '\0'); line[0]) receive_all(line[0], byte, watched.pid);

  std::optional<Watch> watch(std::in_place, watched.pid, uses_drivers);
  for (const auto start = Clock::now(); !watched.ending && Clock::now() - start < limit && !cancelled();) {
    watched.ending = watch->wait(Seconds(0.05));
    // A CUDA program starts itself again when an address is taken.
    if (!watched.ending || watched.ending->how != Ending::How::replaced) continue;
    watched.ending.reset();
    watch.emplace(watched.pid, uses_drivers);
  }
  if (watched.pid != process.pid() && watched.ending && watched.ending->how == Ending::How::unknown)
    watched.ending = ending_by_exit_code(exit_code_of(*process.wait()));
  std::ifstream in(log);
  in.seekg(std::max<std::streamoff>(static_cast<std::streamoff>(fs::file_size(log)) - 65536, 0));
  watched.output.assign(std::istreambuf_iterator<char>(in), {});
  if (on_windows) std::erase(watched.output, '\r');
  return watched;
}

bool crashed_alike(const Outcome& wanted, const Watched& run) {
  if (wanted.signature.signal == 0)
    return run.ending->how == Ending::How::exited && run.ending->code == wanted.signature.code &&
           run.ending->code != 0 && run.output.find("repro.c:") == std::string::npos;
  // Which call the program was in is not known, so it counts as being in one throughout.
  const Outcome seen = judge_ending(*run.ending, {.open = {{.thread = run.pid}}});
  if (!run.ending->stack) return seen.signature.signal == wanted.signature.signal;
  return same_failure(wanted, seen, Strictness::standalone_program);
}

bool ended_alike(const Outcome& outcome, const Watched& run) {
  const Signature& wanted = outcome.signature;
  if (!run.ending) return false;
  if (is_kernel_assertion(outcome))
    return run.ending->code == signals::abort && run.output.find("clrepro_assert: ") != std::string::npos;
  const auto says = [&](std::string_view words) {
    return run.ending->code == 1 && run.output.find(words) != std::string::npos;
  };
  const auto says_status = [&](std::int32_t status) {
    return says(fmt::format("{} error {}\n", name_of(wanted.api), status));
  };
  switch (wanted.kind) {
    case OutcomeKind::crash:
      return crashed_alike(outcome, run);
    case OutcomeKind::hang:
      return on_windows ? run.ending->code == 128 + signals::alarm
                        : run.ending->how == Ending::How::signalled && run.ending->code == signals::alarm;
    case OutcomeKind::api_error:
    case OutcomeKind::build_error:
      // The driver itself prints the text of a failed assert.
      return std::ranges::any_of(alike_statuses(wanted.api, wanted.code), says_status) &&
             (!wanted.status().is_sticky || outcome.checker_faults != 0 || says(wanted.text));
    default:
      return says(fmt::format("{}: ", name_of(outcome.guard ? OutcomeKind::out_of_bounds : wanted.kind)));
  }
}

std::string ending_text(const Watched& run) {
  if (!run.ending) return "it ran out of time";
  if (run.ending->how == Ending::How::signalled)
    return fmt::format("it died of {}", signal_name(run.ending->code));
  return fmt::format("it exited with status {}", run.ending->code);
}

Launch program_launch(const fs::path& folder, const Application& application, const RunOptions& replay) {
  Launch launch{.argv = {(folder / (on_windows ? "a.exe" : "a.out")).string()}, .folder = folder};
  for (const auto& [name, value] : application.environment)
    if (may_replay(name, value)) launch.environment[name] = value;
  if (std::error_code ignored; fs::is_regular_file(replay.place.device, ignored))
    for (const char* name : {"OCL_ICD_VENDORS", "OCL_ICD_FILENAMES"})
      launch.environment[name] = fs::absolute(replay.place.device).string();
  if (application.stack_limit != 0) launch.stack_limit = application.stack_limit;
  if (application.memory_limit != 0) launch.memory_limit = application.memory_limit;
  return launch;
}

Reproduction reproduce_by_running(const Launch& launch, const Trace& trace, const RunOptions& options,
                                  const Cancelled& cancelled) {
  Reproduction seen;
  seen.rate = repeat({.enough = is_measured, .cancelled = cancelled}, [&](Rate) -> std::optional<Rate> {
    const Device* const device = trace.metadata.device();
    const ResetPermit permit(device && device->is_cpu() ? std::nullopt : ResetLimit::of_this_system(),
                             cancelled);
    if (cancelled()) return std::nullopt;
    const Watched run =
        run_watched(launch, true, options.place.timeout + Seconds(5 * exported_timeout), cancelled);
    if (cancelled()) return std::nullopt;
    const bool alike = ended_alike(trace.metadata.outcome, run);
    if (alike)
      seen.output = last_lines(run.output);
    else
      seen.other_ending = ending_text(run);
    return Rate::of_one(alike);
  });
  if (seen.rate.runs == 0) seen.obstacle = why_cut_short();
  return seen;
}

}  // namespace

Reproduction reproduce_by_replay(const fs::path& trace, const Metadata& recorded, const RunOptions& options,
                                 const Cancelled& cancelled, Run& last) {
  Reproduction seen;
  Runner runner;
  bool has_failed = false;
  const auto enough = [&](Rate rate, Seconds spent) {
    const bool nothing_to_seek = rate.runs > 0 && rate.failures == 0 && !recorded.outcome.failed();
    return nothing_to_seek || is_measured(rate, spent);
  };
  seen.rate = repeat({.enough = enough, .cancelled = cancelled}, [&](Rate) -> std::optional<Rate> {
    Run run = runner.run({.trace = trace}, options, cancelled);
    seen.obstacle = run.obstacle;
    if (!run.obstacle.empty() || cancelled()) return std::nullopt;
    const bool alike =
        run.outcome.failed() && (!recorded.outcome.failed() || same_as_recorded(recorded, run));
    if (alike)
      seen.output = last_lines(run.output);
    else
      seen.other_ending = summarize(run.outcome);
    if (alike || !has_failed) last = std::move(run);
    has_failed |= alike;
    return Rate::of_one(alike);
  });
  if (seen.rate.runs == 0 && seen.obstacle.empty()) seen.obstacle = why_cut_short();
  return seen;
}

Reproduction reproduce_by_program(const Reproducer& reproducer, const Trace& trace, const RunOptions& options,
                                  const Cancelled& cancelled) {
  const Outcome& outcome = trace.metadata.outcome;
  if (outcome.kind() == OutcomeKind::unstable)
    return {.obstacle = "it makes the same launch, but does not compare its results"};
  if (outcome.is_finding() && !outcome.guard)
    return {.obstacle = "it has the same bug, but a driver does not report such a bug"};
  const ApiName api = trace.metadata.api;
  std::string library(export_backend(api).library_flag);
  const auto devices = library.empty() || needs_consent() ? list_devices(api) : std::vector<ListedDevice>();
  if (library.empty() && devices.empty())
    return {.obstacle = fmt::format("this machine has no {} device", name_of(api))};
  if (library.empty()) library = devices.front().device.library;
  // The program chooses its device by itself.
  const auto is_cpu = [](const ListedDevice& listed) { return listed.device.is_cpu(); };
  if (needs_consent() && std::ranges::any_of(devices, is_cpu))
    if (std::string refusal = ask_for_consent(); !refusal.empty()) return {.obstacle = std::move(refusal)};
  const auto compiler = find_program({"cc", "gcc", "clang"});
  if (!compiler) return {.obstacle = "this machine has no C compiler"};
  const ScratchFolder scratch;
  write_reproducer(reproducer, *trace.store, scratch.path());
  Launch build{.argv = {compiler->string(), "repro.c", library},
               .environment = {{"TMPDIR", scratch.path().string()}, {"LC_ALL", "C"}},
               .folder = scratch.path()};
  if (reproducer.threaded && !on_windows) build.argv.insert(build.argv.end() - 1, "-pthread");
  const Watched built = run_watched(build, false, Seconds(120), cancelled);
  if (cancelled()) return {.obstacle = why_cut_short()};
  if (!built.ending || built.ending->code != 0) {
    const bool lacks_sdk = built.output.find(".h: No such") != std::string::npos ||
                           built.output.find(".h' file not found") != std::string::npos ||
                           built.output.find(library) != std::string::npos;
    return {.obstacle = lacks_sdk ? fmt::format("this machine lacks {}", export_backend(api).needs)
                                  : "it did not build here: " +
                                        (built.ending ? built.output.substr(0, 300) : ending_text(built))};
  }

  return reproduce_by_running(program_launch(scratch.path(), trace.metadata.application, options), trace,
                              options, cancelled);
}

Reproduction reproduce_by_script(const std::string& script, const fs::path& python, const Trace& trace,
                                 const RunOptions& options, const Cancelled& cancelled) {
  const ScratchFolder scratch;
  write_file(scratch.path() / "repro.py", script);
  Launch launch = program_launch(scratch.path(), trace.metadata.application, options);
  launch.argv = {python.string(), "repro.py"};
  if (const std::string_view runner = export_backend(trace.metadata.api).script_runner; !runner.empty())
    launch.argv = {python.string(), "-c", std::string(runner)};
  return reproduce_by_running(launch, trace, options, cancelled);
}

}  // namespace clrepro
