#include "replay/player_process.h"

#include <fmt/core.h>

#include <cstdio>
#include <cstring>

#include "base/standard_streams.h"
#include "base/text.h"

namespace clrepro {

using namespace std::chrono_literals;

namespace {

/// Large memory comes in several notes.
void add_piece(std::vector<SeenMemory>& memory, const SeenMemory& piece) {
  if (!memory.empty() && memory.back().call == piece.call && memory.back().object == piece.object)
    memory.back().bytes += piece.bytes;
  else
    memory.push_back(piece);
}

std::string what_takes_long(const Run& run, const HostState& host, Seconds so_far) {
  const std::optional<CallPlace> call = host.open.empty() ? host.last : host.open.front();
  return fmt::format(
      "still replaying{}, for {:.0f} s now{}",
      run.device.name.empty() ? "" : " on " + printable(run.device.name), so_far.count(),
      call ? fmt::format(": {} (call {})", describe(call->function).name, with_commas(call->index)) : "");
}

}  // namespace

PlayerProcess::PlayerProcess(Launch launch, bool under_debugger) : under_debugger_(under_debugger) {
  auto [near_end, far_end] = connected_pair();
  Pipe output;
  const Descriptor nothing = null_stream();
  line_ = std::move(near_end);
  output_ = std::move(output.read);
  identify_senders(line_);
  launch.descriptors = {{player_line, far_end.get()}, {player_progress, page_.descriptor().get()}};
  if (!under_debugger)
    launch.descriptors.insert({{0, nothing.get()}, {1, output.write.get()}, {2, output.write.get()}});
  launch.isolated = !under_debugger;
  process_.emplace(launch);
}

HostState PlayerProcess::host() const {
  const auto place = [&](const Progress::Place& seen) {
    const bool known = has_row(seen.function);  // a kernel may have written here
    return CallPlace{seen.call_plus_one - 1, known ? seen.function : FunctionId{},
                     seen.thread == own_pid_ ? pid_ : seen.thread, seen.in_callback};
  };
  HostState host;
  if (progress().last.call_plus_one != 0) host.last = place(progress().last);
  for (const Progress::Place& seen : progress().open)
    if (seen.call_plus_one != 0) host.open.push_back(place(seen));
  return host;
}

void PlayerProcess::read_output(const PlayerJob& job, Run& run) {
  constexpr std::size_t kept = 16 << 10;
  if (!wait_readable(output_, 0s)) return;
  std::string bytes;
  if (!read_available(output_, bytes)) output_ = Descriptor();
  if (job.options.show_output) std::fwrite(bytes.data(), 1, bytes.size(), stderr);
  run.output += bytes;
  if (run.output.size() > kept) run.output.erase(0, run.output.size() - kept);
}

bool PlayerProcess::take_note(const PlayerJob& job, Played& played) {
  Run& run = played.run;
  ProcessId sender = 0;
  const std::optional<PlayerNote> note = receive_note(line_, sender);
  if (!note) {
    line_ = Descriptor();
  } else if (const auto* hello = std::get_if<notes::Hello>(&*note); hello && !watch_) {
    pid_ = sender != 0 ? sender : hello->id;
    own_pid_ = hello->id;
    watch_.emplace(pid_, true);
    send_job(line_, job);
  } else if (const auto* listed = std::get_if<ListedDevice>(&*note)) {
    played.devices.push_back(*listed);
    run.device = listed->device;
  } else if (const auto* adapted = std::get_if<notes::Adapted>(&*note)) {
    run.adaptations.push_back(adapted->sentence);
  } else if (const auto* mismatch = std::get_if<notes::Mismatch>(&*note)) {
    played.mismatches[mismatch->number] = *mismatch;
  } else if (const auto* unchecked = std::get_if<notes::Unchecked>(&*note)) {
    run.unchecked.push_back(unchecked->sentence);
    run.skipped_launches = true;
  } else if (std::holds_alternative<notes::NeedsConsent>(*note)) {
    played.needs_consent = true;
    return true;
  } else if (const auto* log = std::get_if<notes::AccessLog>(&*note)) {
    run.access_logs.push_back(log->bytes);
  } else if (const auto* seen = std::get_if<SeenMemory>(&*note)) {
    add_piece(run.memory, *seen);
  } else if (const auto* thrown = std::get_if<notes::Thrown>(&*note)) {
    throw Error(thrown->message, thrown->exit_code);
  } else if (const auto* cannot_run = std::get_if<notes::CannotRun>(&*note)) {
    run.obstacle = cannot_run->obstacle;
    played.had_bad_luck = cannot_run->is_chance;
    return true;
  } else if (const auto* outcome = std::get_if<Outcome>(&*note)) {
    run.outcome = *outcome;
    return true;
  } else if (const auto* done = std::get_if<notes::Done>(&*note)) {
    // A player that is about to exit may still crash in the driver's exit handlers.
    run.outcome = {.signature = {.kind = OutcomeKind::ok}};
    played.reusable = done->warm;
    return done->warm;
  }
  return false;
}

bool PlayerProcess::take_ending(Run& run) {
  const std::optional<Ending> ending = watch_->wait(line_ ? 0ms : 5ms);
  if (!ending || wait_readable(line_, 0s)) return false;  // its last notes come first
  if (const Outcome outcome = judge_ending(*ending, host()); outcome.kind() != OutcomeKind::ok)
    run.outcome = outcome;
  // A player has no application: a stack without the driver's frames is one that a kernel has damaged.
  if (run.outcome.site == Site::application) {
    run.outcome.site = Site::unknown;
    run.outcome.signature.module.clear();
  }
  return true;
}

void PlayerProcess::serve_debugger(const PlayerJob& job) {
  while (!process_->wait(0s)) {
    if (!wait_readable(line_, 50ms)) continue;
    ProcessId sender = 0;
    const std::optional<PlayerNote> note = receive_note(line_, sender);
    if (!note) break;
    if (std::holds_alternative<notes::Hello>(*note)) send_job(line_, job);
    if (const auto* thrown = std::get_if<notes::Thrown>(&*note)) warn(thrown->message);
    if (const auto* cannot_run = std::get_if<notes::CannotRun>(&*note)) warn(cannot_run->obstacle);
    if (const auto* outcome = std::get_if<Outcome>(&*note)) warn(summarize(*outcome));
  }
  process_->wait();
}

void PlayerProcess::await_sanitizer(const PlayerJob& job, Run& run) {
  const auto deadline = std::chrono::steady_clock::now() + 5s;
  // It learns of the player's end only once the watch has.
  for (bool has_ended = run.outcome.kind() == OutcomeKind::ok;
       output_ && std::chrono::steady_clock::now() < deadline;) {
    has_ended = has_ended || watch_->wait(0ms);
    if (wait_readable(output_, 5ms)) read_output(job, run);
  }
}

Played PlayerProcess::play(const PlayerJob& job, const Cancelled& cancelled) {
  using Clock = std::chrono::steady_clock;
  Played played{.run = {.fresh = !watch_}};
  Run& run = played.run;
  std::memset(page_.data(), 0, sizeof(Progress));
  if (watch_) send_job(line_, job);
  if (under_debugger_) {
    serve_debugger(job);
    return played;
  }

  // Loading a driver, and the trace, is no hang.
  HangTimer start_timer(std::max<Seconds>(job.options.place.timeout, 120s));
  HangTimer timer(job.options.place.timeout);
  const auto began = Clock::now();
  auto progressed = began;
  std::uint64_t steps = 0;
  while (true) {
    const auto [has_note, has_output] = wait_readable(line_, output_, line_ ? 20ms : 0ms);
    if (has_output) read_output(job, run);
    const auto now = Clock::now();
    if (steps != 0) run.longest_wait = std::max<Seconds>(run.longest_wait, now - progressed);
    if (const std::uint64_t seen = progress().steps; seen != steps) {
      steps = seen;
      progressed = now;
    }

    if (has_note && take_note(job, played)) break;
    if (!watch_) {
      if (line_) continue;
      read_output(job, run);
      throw Error("the player did not start: " + run.output);
    }
    if (!has_note) {
      if (take_ending(run)) break;
      if (now - began > 5s && silence_is_long()) break_silence(what_takes_long(run, host(), now - began));
      const bool late = job.options.time_limit > 0s && now - began > job.options.time_limit;
      if (late || cancelled()) {
        run.outcome = {};
        if (const auto last = host().last; last && late) {
          run.outcome.call = last->index;
          run.outcome.function = describe(last->function).name;
        }
        break;
      }
    }
    if (const auto hang = (steps == 0 ? start_timer : timer).check(steps, host(), *watch_)) {
      run.outcome = *hang;
      break;
    }
  }
  read_output(job, run);
  const bool has_ended =
      run.outcome.kind() == OutcomeKind::api_error || run.outcome.kind() == OutcomeKind::ok;
  if (job.options.sanitizer != Sanitizer::none && has_ended) await_sanitizer(job, run);
  run.seconds = Clock::now() - began;
  run.reads = {progress().reads_checked, progress().reads_never_written, progress().reads_rounded};
  return played;
}

}  // namespace clrepro
