#include "replay/runner.h"

#include <fmt/core.h>

#include <algorithm>
#include <tuple>

#include "base/system.h"
#include "format/environment.h"
#include "format/reader.h"
#include "model/api.h"
#include "monitor/gpu_resets.h"
#include "replay/backend.h"
#include "replay/check.h"
#include "replay/device_name.h"
#include "replay/player_process.h"
#include "replay/read_checks.h"
#include "tools/sandbox.h"

namespace clrepro {

namespace {

namespace fs = std::filesystem;

/// For a player that cannot have the recorded addresses.
constexpr int most_tries = 8;

RunFiles with_whole_paths(RunFiles files) {
  for (fs::path* path : {&files.trace, &files.observed, &files.sync_log})
    if (!path->empty()) *path = fs::absolute(*path);
  for (fs::path& path : files.data) path = fs::absolute(path);
  return files;
}

/// The backend's player, with the recorded variables and limits. `scratch` is the player's own folder.
Launch player_launch(const RunOptions& options, const Metadata& recorded, const fs::path& scratch) {
  constexpr std::uint64_t smallest_stack = 256 << 10;
  Launch launch = player_backend(recorded.api).player(options, recorded, scratch);
  const Application& application = recorded.application;
  for (const auto& [name, value] : application.environment) {
    // An index must mean what `devices` shows.
    const bool shifts_index =
        is_device_index(options.place.device) && is_quirk(QuirkKind::device_list_variable, name);
    if (may_replay(name, value) && !shifts_index && !std::getenv(name.c_str()))
      launch.environment[name] = value;
  }
  for (const auto& [name, value] : options.place.environment) launch.environment[name] = value;
  if (application.stack_limit != 0) launch.stack_limit = std::max(application.stack_limit, smallest_stack);
  // Another driver needs another amount of memory.
  if (application.memory_limit != 0 && options.place.device.empty() && !options.gdb)
    launch.memory_limit = application.memory_limit;
  return launch;
}

Launch under_debugger(Launch launch) {
  const auto gdb = find_program({"gdb"});
  if (!gdb) throw Error("--gdb needs gdb; install the package of that name");
  launch.argv.insert(launch.argv.begin(), {gdb->string(), "-q", "-ex", "handle SIGFPE nostop noprint pass",
                                           "-ex", "run", "--args"});
  return launch;
}

Needs needs_of(const PlayerJob& job, ApiName api, const fs::path& scratch) {
  Needs needs{.readable = job.files.data, .writable = {scratch}, .drivers = true};
  needs.readable.push_back(job.files.trace);
  for (const fs::path& output : {job.files.observed, job.files.sync_log}) {
    if (output.empty()) continue;
    if (!fs::exists(output)) write_file(output, "");
    needs.writable.push_back(output);
  }
  player_backend(api).add_needs(job.options, needs);
  return needs;
}

/// The place of one player after another: their folder, and the last of them while it is warm.
class PlayerSlot {
 public:
  Played play(const RunFiles& files, const RunOptions& options, const Cancelled& cancelled) {
    const Metadata recorded = Reader(files.trace).metadata();
    const PlayerBackend& backend = player_backend(recorded.api);
    PlayerJob job{with_whole_paths(files), options, scratch_.path() / "work"};
    // Only on Linux does the loader then offer no other driver.
    if (is_driver_path(options.place.device))
      job.options.place.device = on_windows ? fs::path(options.place.device).filename().string() : "";
    // A sandbox shows a player the files of one job only.
    job.options.warm &= !is_sandboxed();
    job.refuses_cpu = needs_consent();
    if (options.gdb) require_linux("--gdb");
    if (options.gdb && needs_consent(false))
      if (const std::string refusal = ask_for_consent(); !refusal.empty())
        throw Error(refusal, exit_cannot_run);
    job.refuses_cpu &= !options.gdb;
    job.options.strict |= options.verify && recorded.outcome.kind() == OutcomeKind::wrong_result;

    std::unique_ptr<PlayerProcess> player = std::move(warm_);
    if (!job.options.warm || recorded.application != application_ ||
        options.place.environment != environment_) {
      player.reset();
      application_ = recorded.application;
      environment_ = options.place.environment;
    }
    const Device* const recorded_device = recorded.device();
    const bool is_cpu =
        is_cpu_.value_or(options.place.device.empty() && recorded_device && recorded_device->is_cpu());
    ResetPermit permit(is_cpu ? std::nullopt : ResetLimit::of_this_system(), cancelled);
    if (cancelled()) return {};
    Played played;
    for (int tries = 0; tries == 0 || (played.had_bad_luck && tries < most_tries); ++tries) {
      if (!player || tries > 0)
        player = start(player_launch(options, recorded, scratch_.path()), job, recorded.api);
      played = player->play(job, cancelled);
      if (!played.needs_consent) continue;
      played.run.obstacle = ask_for_consent();
      job.refuses_cpu = false;
      played.had_bad_luck = played.run.obstacle.empty();
    }
    if (!played.run.device.name.empty()) is_cpu_ = played.run.device.is_cpu();
    if (is_cpu_ == true || !played.run.obstacle.empty())
      permit.note_no_use();
    else
      permit.note_ending(played.run.outcome, played.run.longest_wait);

    if (options.unoptimized) played.run.device.name += " without its optimizer";
    Outcome& outcome = played.run.outcome;
    outcome.signature.api = recorded.api;
    backend.read_output(options, played.run);
    const std::uint64_t launch_plus_one = player->progress().launch_plus_one;
    if (options.finish_each && outcome.failed() && !outcome.launch && launch_plus_one != 0 &&
        outcome.call == launch_plus_one - 1)
      outcome.launch = outcome.call;
    if (played.reusable) {
      warm_ = std::move(player);
    } else if (!backend.preloading_argument().empty() && job.options.warm && files.observed.empty() &&
               options.access_plan.empty() && !cancelled()) {
      // The next player loads the driver while the search prepares its candidate, but only once this one,
      // whose kernel may have died, is gone.
      player.reset();
      Launch next = player_launch(options, recorded, scratch_.path());
      next.argv.emplace_back(backend.preloading_argument());
      warm_ = start(std::move(next), job, recorded.api);
    }
    return played;
  }

 private:
  std::unique_ptr<PlayerProcess> start(Launch launch, const PlayerJob& job, ApiName api) const {
    fs::remove_all(job.folder);
    fs::create_directory(job.folder);
    launch.environment["TMPDIR"] = job.folder.string();  // a driver that crashes leaves its files behind
    if (on_windows)
      launch.folder = job.folder;  // under Wine, a Linux driver never sees the player move there
    if (job.options.gdb)
      launch = under_debugger(std::move(launch));
    else
      launch = confined(std::move(launch), is_sandboxed() ? needs_of(job, api, scratch_.path()) : Needs());
    return std::make_unique<PlayerProcess>(std::move(launch), job.options.gdb);
  }

  ScratchFolder scratch_;
  std::optional<bool> is_cpu_;  ///< the device of its players, once one has said so
  std::unique_ptr<PlayerProcess> warm_;
  // What it was started with.
  Application application_;
  std::map<std::string, std::string> environment_;
};

/// Without loading a trace that may be too large for that.
bool may_have_images(const RunFiles& files) {
  for (Reader reader = Reader::unchecked(files.trace); const auto step = reader.next();)
    if (const auto* call = std::get_if<Call>(&*step); call && call->meaning() == Meaning::make_image)
      return true;
  return false;
}

std::vector<ListedDevice> devices_offered_for(const std::string& name, const Metadata& recorded) {
  const ScratchFolder scratch;
  PlayerProcess player(player_launch({.place = {name}}, recorded, scratch.path()), false);
  Played played = player.play({}, never_cancelled);
  if (played.run.outcome.failed()) warn("listing the devices ended in a " + summarize(played.run.outcome));
  return std::move(played.devices);
}

}  // namespace

struct Runner::State {
  /// Runs of another kind have a player of their own, so that they do not cost these their warm one.
  Played play(const RunFiles& files, const RunOptions& options, const Cancelled& cancelled) {
    PlayerSlot& slot = slots[{options.place.device, options.threads, options.guard, options.keep_context,
                              files.observed.empty(), options.sanitizer, options.access_plan.empty()}];
    return slot.play(files, options, cancelled);
  }

  /// Both runs fill never-written memory alike, so that makes no difference between them.
  Run play_against_reference(const RunFiles& files, RunOptions options, const Cancelled& cancelled) {
    const fs::path results = scratch.path() / "reference.cltrace";
    const RunOptions on_reference =
        player_backend(Reader::unchecked(files.trace).metadata().api)
            .resolved(
                {.place = options.place.on(options.reference), .warm = options.warm, .fill = options.fill});
    const Run expected =
        play({.trace = files.trace, .data = files.data, .observed = results}, on_reference, cancelled).run;
    if (expected.outcome.kind() != OutcomeKind::ok) {
      if (cancelled()) return {};
      return {.obstacle =
                  fmt::format("on the reference device, {}: {}", to_string(expected.device),
                              expected.obstacle.empty() ? summarize(expected.outcome) : expected.obstacle)};
    }
    RunFiles with_results = files;
    with_results.data.push_back(files.trace);
    with_results.trace = results;
    options.verify = options.strict = true;
    Played played = play(with_results, options, cancelled);
    sort_differences(played, options.fill, {});
    if (Outcome& outcome = played.run.outcome; outcome.kind() == OutcomeKind::wrong_result) {
      outcome.reference = to_string(expected.device);
      outcome.detail += "\nthe reference device is " + outcome.reference;
    }
    return std::move(played.run);
  }

  /// A sticky status comes from some call after the kernel's death. A second run waits for each launch.
  void name_dead_kernel(Outcome& outcome, const RunFiles& files, RunOptions options,
                        const Cancelled& cancelled) {
    if (!outcome.signature.status().is_sticky || outcome.launch || options.finish_each) return;
    options.finish_each = true;
    options.verify = options.show_output = false;
    const Outcome stepwise = play({.trace = files.trace, .data = files.data}, options, cancelled).run.outcome;
    if (std::ranges::count(alike_statuses(outcome.signature.api, outcome.signature.code),
                           stepwise.signature.code) == 0)
      return;
    outcome.launch = stepwise.launch;
    outcome.signature.kernel = stepwise.signature.kernel;
  }

  ScratchFolder scratch;
  std::map<std::tuple<std::string, bool, bool, bool, bool, Sanitizer, bool>, PlayerSlot> slots;
};

Runner::Runner() : state_(std::make_unique<State>()) {}
Runner::~Runner() = default;

Run Runner::run(const RunFiles& files, const RunOptions& asked, const Cancelled& cancelled) {
  const PlayerBackend& backend = player_backend(Reader::unchecked(files.trace).metadata().api);
  const RunOptions options = backend.resolved(asked);
  const RunWith run_step = [&](const RunOptions& step) { return run(files, step, cancelled); };
  const RunWith run_aside = [&](const RunOptions& step) {
    return run({.trace = files.trace, .data = files.data}, step, cancelled);
  };
  if (options.check) {
    // Only the first run stands for the replay, and leaves its files.
    bool is_first = true;
    const RunWith run_in_turn = [&](const RunOptions& step) {
      return (std::exchange(is_first, false) ? run_step : run_aside)(step);
    };
    return replay_with_checks(load_trace(files.trace, files.data), options, run_in_turn,
                              variants_of(files, cancelled));
  }
  if (!options.reference.empty()) {
    if (backend.compares_launches())
      return backend.compare_launches(load_trace(files.trace, files.data), options, run_step,
                                      variants_of(files, cancelled));
    return state_->play_against_reference(files, options, cancelled);
  }
  Played played = state_->play(files, options, cancelled);
  state_->name_dead_kernel(played.run.outcome, files, options, cancelled);
  const Replay again = [&](std::uint8_t fill) {
    return PlayerSlot().play(
        {.trace = files.trace, .data = files.data},
        {.place = options.place, .threads = options.threads, .verify = true, .fill = fill}, cancelled);
  };
  sort_differences(played, options.fill, is_cheap_to_repeat(played.run.outcome, files) ? again : Replay());
  const OutcomeKind kind = played.run.outcome.kind();
  if (options.nan && (kind == OutcomeKind::ok || kind == OutcomeKind::not_finite) && may_have_images(files))
    find_hidden_nan(load_trace(files.trace, files.data), options, run_aside, played.run);
  return std::move(played.run);
}

std::function<std::optional<std::string>(ObjectId)> memory_before(const Run& run, std::uint64_t call) {
  return [&run, call](ObjectId object) -> std::optional<std::string> {
    for (const SeenMemory& seen : run.memory)
      if (seen.call == call && seen.object == object) return seen.bytes;
    return std::nullopt;
  };
}

RunVariant variants_of(RunFiles files, Cancelled cancelled) {
  files.data.push_back(files.trace);
  return [data = std::move(files.data), cancelled = std::move(cancelled)](const Trace& variant,
                                                                          const RunOptions& options) {
    const ScratchFolder folder;
    const RunFiles own{.trace = folder.path() / "variant.cltrace",
                       .data = data,
                       .observed = options.observe > 0 ? folder.path() / "observed.cltrace" : ""};
    save_trace(variant, own.trace, Writer::Chunks::only_in_memory);
    Run run = Runner().run(own, options, cancelled);
    if (options.observe > 0 && run.outcome.kind() == OutcomeKind::ok) run.observed = read_file(own.observed);
    return run;
  };
}

RunOptions with_plain_device(RunOptions options) {
  if (std::string& device = options.place.device; device.starts_with(unoptimized_device)) {
    device.erase(0, unoptimized_device.size() + 1);
    options.unoptimized = true;
  }
  return options;
}

RunOptions with_recorded_needs(RunOptions options, const Metadata& recorded) {
  options.threads |= recorded.reduction.threads;
  options.check |= recorded.outcome.is_finding();
  // Without a reference device, the right values are those in the trace.
  options.verify |= recorded.outcome.kind() == OutcomeKind::wrong_result && options.reference.empty();
  options.guard |= recorded.outcome.kind() == OutcomeKind::out_of_bounds;
  options.nan |= recorded.outcome.kind() == OutcomeKind::not_finite;
  return options;
}

void require_device(const std::string& name) {
  if (name.empty()) return;
  const ScratchFolder scratch;
  const fs::path no_calls = scratch.path() / "empty.cltrace";
  std::vector<std::string> objections;
  for (const ApiName api : all_apis) try {
      save_trace({.metadata = {.api = api}}, no_calls);
      const Run run = Runner().run({.trace = no_calls}, {.place = {name}});
      if (run.obstacle.empty()) return;
      objections.push_back(run.obstacle);
    } catch (const Error& error) {
      objections.emplace_back(error.what());
    }
  throw Error(objections.front());
}

std::vector<ListedDevice> list_devices(ApiName api, unsigned pointer_bits) {
  const Metadata recorded{.application = {.pointer_bits = pointer_bits}, .api = api};
  if (!player_backend(api).is_built()) return {};
  std::vector<ListedDevice> devices = devices_offered_for("", recorded);
  if (!api_of(api).traits.has_other_drivers) return devices;
  std::string hiding_drivers;
  for (const Quirk& hidden : quirks(QuirkKind::hidden_device_variable))
    hiding_drivers += fmt::format("{} ", hidden.driver);
  for (const ListedDevice& offered : devices_offered_for(hiding_drivers, recorded)) {
    const auto is_same = [&](const ListedDevice& listed) {
      return same_driver(listed.device, offered.device);
    };
    for (const Quirk& hidden : quirks(QuirkKind::hidden_device_variable))
      if (mentions(offered.device.library, hidden.driver, QuirkKind::library_name) &&
          std::ranges::none_of(devices, is_same))
        devices.push_back({std::string(hidden.driver), offered.device});
  }
  return devices;
}

}  // namespace clrepro
