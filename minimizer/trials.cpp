#include "minimizer/trials.h"

#include <fmt/core.h>

#include <cstdlib>
#include <future>

#include "minimizer/workers/protocol.h"
#include "model/draft.h"

namespace clrepro {
namespace {

/// All that the answers depend on besides the questions.
std::string journal_identity(const MinimizeOptions& options, const std::string& input) {
  Message parts = {std::string(tool_version()),
                   input,
                   options.replay.device,
                   options.replay.reference,
                   options.replay.guard ? "guard" : "",
                   options.test.empty() ? "" : read_file(options.test)};
  for (const char* name : {"OCL_ICD_VENDORS", "OCL_ICD_FILENAMES"})
    if (const char* value = std::getenv(name)) parts.emplace_back(value);
  return fingerprint(frame(parts));
}

std::optional<Device> expected_device(const MinimizeOptions& options, const Metadata& recorded) {
  return options.replay.device.empty() && recorded.device() ? std::optional(*recorded.device())
                                                            : std::nullopt;
}

}  // namespace

Candidate::Candidate(Trace whole) : trace(std::move(whole)), print(fingerprint(trace)) {}

Trials::Trials(const MinimizeOptions& options, const Metadata& recorded, const std::string& identity,
               Clock::time_point start)
    : options_(options),
      recorded_(recorded.outcome.signature),
      start_(start),
      journal_(options.output.string() + ".journal", journal_identity(options, identity), options.sync),
      pool_(options, expected_device(options, recorded),
            [this](const std::string& sentence) { note(sentence); }) {}

Reply Trials::replay(const Candidate& candidate, const WorkerJob& job, std::uint64_t attempt) {
  return run(candidate, job, attempt, false);
}

Reply Trials::test(const Candidate& candidate, const WorkerJob& job, std::uint64_t attempt) {
  return run(candidate, job, attempt, !options_.test.empty());
}

std::vector<Reply> Trials::repeat(const Candidate& candidate, const WorkerJob& job, unsigned count) {
  std::vector<std::future<Reply>> running;
  running.reserve(count);
  for (unsigned i = 0; i < count; ++i)
    running.push_back(std::async(std::launch::async,
                                 [&, attempt = next_repeat_++] { return test(candidate, job, attempt); }));
  std::vector<Reply> replies;
  replies.reserve(count);
  for (auto& reply : running) replies.push_back(reply.get());
  return replies;
}

Reply Trials::run(const Candidate& candidate, const WorkerJob& job, std::uint64_t attempt, bool scripted) {
  const std::string key = fingerprint(
      fmt::format("{} {} {} {}", candidate.print, attempt, scripted, frame(to_message(JobOrder{job, ""}))));
  return reply_from(recall(key, [&] {
    if (froze_before(key, candidate)) return to_message(Reply{.frozen = true});
    std::atomic<bool> cut_short = false;
    const Cancelled cancelled = [&] { return cut_short = cut_short || stopped(); };
    journal_.begin(key);
    // A replay looks for what the recorded signature names, such as the call that is marked.
    std::optional<Trace> marked;
    if (!options_.test.empty()) marked.emplace(candidate.trace).metadata.outcome.signature = recorded_;
    const Subject subject{marked ? *marked : candidate.trace, candidate.file};
    const auto reply = scripted ? pool_.test(subject, job, cancelled) : pool_.run(subject, job, cancelled);
    count_replay();
    if (reply && !cut_short) return to_message(*reply);
    journal_.abandon(key);
    throw Stopped();
  }));
}

bool Trials::froze_before(const std::string& key, const Candidate& candidate) {
  const Journal::Fate fate = journal_.fate(key);
  if (fate == Journal::Fate::unknown) return false;
  if (options_.count_freeze) {
    note("counting the replay that was under way when the last run ended as the failure");
    return true;
  }
  const bool down = fate == Journal::Fate::machine_down;
  note(fmt::format("{} was being replayed when {}; --count-freeze would count that as the failure",
                   save_beside(candidate.trace, "suspect").string(),
                   down ? "the machine went down, and is not run again" : "the last run was killed"));
  return down;
}

std::optional<Trace> Trials::observe(const Candidate& candidate, const WorkerJob& job) {
  const Reply reply = replay(candidate, job);
  if (reply.observed.empty()) return std::nullopt;
  // The store holds the file open.
  const ScratchFolder folder;
  write_file(folder.path() / "observed.cltrace", reply.observed);
  return load_trace(folder.path() / "observed.cltrace");
}

Message Trials::recall(const std::string& key, const std::function<Message()>& ask) {
  if (auto known = journal_.find(key)) return std::move(*known);
  if (stopped()) throw Stopped();
  Message answer = ask();
  journal_.record(key, answer);
  return answer;
}

bool Trials::stopped() const { return interrupted() || (enforced_ && out_of_time()); }

void Trials::note(const std::string& sentence) {
  const std::lock_guard lock(speaking_);
  if (options_.note) options_.note(sentence);
}

void Trials::show(std::string pass, const Totals& totals) {
  const std::lock_guard lock(speaking_);
  progress_ = {std::move(pass), totals, replays_, seconds()};
  if (options_.progress) options_.progress(progress_);
}

void Trials::count_replay() {
  const std::lock_guard lock(speaking_);
  progress_.replays = ++replays_;
  progress_.seconds = seconds();
  if (options_.progress) options_.progress(progress_);
}

void Trials::count_simulation() {
  ++simulations_;
  count_replay();
}

std::filesystem::path Trials::save_beside(const Trace& trace, const std::string& label) {
  std::filesystem::path path = options_.output;
  path.replace_extension(label + ".cltrace");
  // The input may be such a file from an earlier run.
  if (std::error_code missing; std::filesystem::equivalent(path, options_.input, missing))
    path.replace_extension("new.cltrace");
  save_trace(trace, path);
  return path;
}

}  // namespace clrepro
