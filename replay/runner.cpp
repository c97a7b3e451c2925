#include "replay/runner.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "format/messages.h"
#include "format/reader.h"
#include "replay/device_name.h"
#include "replay/player_process.h"

namespace clrepro {
namespace {

namespace fs = std::filesystem;

std::string whole_path(const fs::path& path) { return path.empty() ? "" : fs::absolute(path).string(); }

/// For each read that differed, by its call, the numbers and hashes of the chunks that did.
using Mismatches = std::map<std::uint64_t, std::set<std::string>>;

void take_note(const Note& note, Run& run, Mismatches& mismatches) {
  switch (note.topic) {
    case Topic::device:
      run.device = device_in(note);
      return;
    case Topic::adapted:
      return run.adaptations.push_back(note.words.at(0));
    case Topic::obstacle:
      run.obstacle = note.words.at(0);
      return;
    case Topic::error:
      throw Error(note.words.at(0), std::stoi(note.words.at(1)));
    case Topic::outcome:
      run.outcome = parse_metadata(note.words.at(0)).outcome;
      return;
    case Topic::mismatch:
      return mismatches[std::stoull(note.words.at(0))].insert(note.words.begin() + 1, note.words.end());
    case Topic::done:
      run.outcome = {.signature = {.kind = OutcomeKind::ok}};
      return;
    default:
      return;
  }
}

Launch under_debugger(Launch launch) {
  const auto gdb = find_program({"gdb"});
  if (!gdb) throw Error("--gdb needs gdb; install the package of that name");
  launch.argv.insert(launch.argv.begin(),
                     {*gdb, "-q", "-ex", "handle SIGFPE nostop noprint pass", "-ex", "run", "--args"});
  return launch;
}

}  // namespace

struct Runner::State {
  Run play(const RunRequest& request, bool strict, Mismatches& mismatches);
  Run play_against_reference(const RunRequest& request);

  const ReplayOptions options;
  const ScratchFolder scratch = {};
  std::unique_ptr<Runner> reference = {};
  std::unique_ptr<PlayerProcess> player = {};
  Application player_made_for = {};
};

Run Runner::State::play(const RunRequest& request, bool strict, Mismatches& mismatches) {
  const Metadata recorded = Reader(request.trace).metadata();
  const fs::path folder = scratch.path() / "work";
  Job job{.trace = whole_path(request.trace),
          .device = is_driver_path(options.device) ? "" : options.device,
          .folder = folder,
          .observed = whole_path(request.observed),
          .sync_log = whole_path(request.sync_log),
          .threads = options.threads,
          .guard = options.guard,
          .warm = request.warm && !options.sandbox,
          .keep_context = request.keep_context,
          .verify = request.verify || strict,
          .strict = strict || (request.verify && recorded.outcome.kind() == OutcomeKind::wrong_result),
          .finish_each = request.finish_each,
          .fill = request.fill};
  std::ranges::transform(request.data, std::back_inserter(job.data), whole_path);

  std::unique_ptr<PlayerProcess> playing = std::move(player);
  if (!job.warm || recorded.application != player_made_for) playing.reset();
  if (!playing) {
    fs::remove_all(folder);
    fs::create_directory(folder);
    using enum PlayerProcess::Mode;
    Launch launch = player_launch(options, recorded, scratch.path());
    launch.environment["TMPDIR"] = folder;  // a driver that crashes leaves its files behind
    playing = options.sandbox ? std::make_unique<PlayerProcess>(sandboxed(launch, job, scratch.path()),
                                                                sandbox, options.show_output)
              : options.gdb   ? std::make_unique<PlayerProcess>(under_debugger(launch), debugger, false)
                              : std::make_unique<PlayerProcess>(launch, plain, options.show_output);
    player_made_for = recorded.application;
  }

  Run run;
  const bool reusable =
      playing->play(job, request, run, [&](const Note& note) { take_note(note, run, mismatches); });
  const Progress& progress = playing->progress();
  run.reads_checked = progress.reads_checked;
  if (request.finish_each && run.outcome.failed() && !run.outcome.launch && progress.launch_plus_one != 0 &&
      run.outcome.call == progress.launch_plus_one - 1)
    run.outcome.launch = run.outcome.call;
  if (reusable) player = std::move(playing);
  return run;
}

/// Both runs fill never-written memory alike, so that makes no difference between them.
Run Runner::State::play_against_reference(const RunRequest& request) {
  if (!reference)
    reference = std::make_unique<Runner>(ReplayOptions{
        .device = options.reference, .sandbox = options.sandbox, .environment = options.environment});
  RunRequest first = request;
  first.observed = scratch.path() / "reference.cltrace";
  first.verify = first.finish_each = false;
  first.sync_log.clear();
  Run expected = reference->run(first);
  if (expected.outcome.kind() != OutcomeKind::ok) {
    const bool cancelled = request.cancelled && request.cancelled();
    return {.obstacle = cancelled ? ""
                                  : fmt::format("on the reference device, {}: {}", to_string(expected.device),
                                                expected.obstacle.empty() ? summarize(expected.outcome)
                                                                          : expected.obstacle)};
  }
  RunRequest second = request;
  second.data.push_back(request.trace);
  second.trace = first.observed;
  Mismatches mismatches;
  Run run = play(second, true, mismatches);
  run.mismatches = mismatches.size();
  if (!mismatches.empty()) run.first_mismatch = mismatches.begin()->first;
  return run;
}

Runner::Runner(ReplayOptions options) : state_(std::make_unique<State>(std::move(options))) {}
Runner::~Runner() = default;

Run Runner::run(const RunRequest& request) {
  if (!state_->options.reference.empty()) return state_->play_against_reference(request);
  Mismatches mismatches;
  Run run = state_->play(request, false, mismatches);
  // What changes with the fill pattern was never initialised. A hang or a freeze is too dear to repeat for
  // that.
  const OutcomeKind kind = run.outcome.kind();
  const bool cheap = (kind == OutcomeKind::crash || kind == OutcomeKind::api_error ||
                      kind == OutcomeKind::build_error || kind == OutcomeKind::out_of_bounds) &&
                     request.sync_log.empty();
  if (!mismatches.empty() && (kind == OutcomeKind::ok || cheap)) {
    RunRequest again{request.trace, request.data, request.timeout};
    again.verify = true;
    again.fill = request.fill ^ 0xA5;
    again.cancelled = request.cancelled;
    Mismatches others;
    if (State{{state_->options.device, "", state_->options.threads, false, state_->options.sandbox, false,
               state_->options.environment}}
            .play(again, false, others)
            .reads_checked >= run.reads_checked)
      std::erase_if(mismatches, [&](const auto& read) {
        return std::ranges::none_of(
            read.second, [&](const std::string& chunk) { return others[read.first].contains(chunk); });
      });
  }
  run.mismatches = mismatches.size();
  if (!mismatches.empty()) run.first_mismatch = mismatches.begin()->first;
  return run;
}

std::vector<ListedDevice> list_devices() {
  const ScratchFolder scratch;
  std::vector<ListedDevice> devices;
  const auto list = [&](const std::string& name) {
    Run run;
    PlayerProcess(player_launch({.device = name}, {}, scratch.path()), PlayerProcess::Mode::plain, false)
        .play({}, {}, run, [&](const Note& note) {
          Mismatches none;
          take_note(note, run, none);
          const auto listed = [&](const ListedDevice& other) {
            return same_driver(other.device, run.device);
          };
          if (note.topic != Topic::device) return;
          if (name.empty()) devices.push_back({note.words.at(0), run.device});
          for (const HiddenDevice& hidden : hidden_devices)
            if (names_part_of(hidden.library, run.device.library) && std::ranges::none_of(devices, listed))
              devices.push_back({std::string(hidden.name), run.device});
        });
    if (run.outcome.failed()) warn("listing the devices ended in a " + summarize(run.outcome));
  };
  list("");
  list("rusticl, clover");
  return devices;
}

bool same_as_recorded(const Metadata& recorded, const Run& seen) {
  const Signature& wanted = recorded.outcome.signature;
  const Device* device = recorded.device();
  if (wanted.kind == OutcomeKind::cut_off) return false;
  return matches(device && same_driver(*device, seen.device) ? wanted : portable_part(wanted),
                 seen.outcome.signature);
}

}  // namespace clrepro
