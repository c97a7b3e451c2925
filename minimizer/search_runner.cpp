#include "minimizer/search_runner.h"

#include <fmt/core.h>

#include <cstdlib>
#include <future>

#include "format/outputs.h"
#include "minimizer/workers/protocol.h"
#include "model/editing/draft.h"
#include "replay/observed_trace.h"
#include "tools/clang.h"
#include "tools/sandbox.h"

namespace clrepro {
namespace {

std::string fingerprint_of_all(const std::vector<std::string>& parts) {
  std::string joined;
  for (const std::string& part : parts) joined += frame(part);
  return fingerprint(joined);
}

/// All that the answers depend on besides the questions.
std::string journal_identity(const MinimizeOptions& options, const std::string& input) {
  std::vector<std::string> parts = {std::string(tool_version()),
                                    input,
                                    options.replay.place.device,
                                    options.replay.reference,
                                    options.replay.check   ? "check"
                                    : options.replay.guard ? "guard"
                                                           : "",
                                    options.test.empty() ? "" : read_file(options.test)};
  if (options.replay.nan) parts.emplace_back("nan");
  for (const char* name : {"OCL_ICD_VENDORS", "OCL_ICD_FILENAMES"})
    if (const char* value = std::getenv(name)) parts.emplace_back(value);
  return fingerprint_of_all(parts);
}

std::optional<Device> expected_device(const MinimizeOptions& options, const Metadata& recorded) {
  return options.replay.place.device.empty() && recorded.device() ? std::optional(*recorded.device())
                                                                  : std::nullopt;
}

}  // namespace

std::string fingerprint_of(const SourceProgram& program) {
  std::vector<std::string> parts = {program.source, program.options};
  for (const auto& [name, text] : program.includes.headers) parts.insert(parts.end(), {name, text});
  return fingerprint_of_all(parts);
}

SearchRunner::SearchRunner(const MinimizeOptions& options, const Metadata& recorded,
                           const std::string& identity, Clock::time_point start, MakeWorker make_local)
    : options_(options),
      recorded_(recorded.outcome.signature),
      start_(start),
      journal_(options.output.string() + ".journal", journal_identity(options, identity), options.sync),
      pool_(
          options, expected_device(options, recorded),
          [this](const std::string& sentence) { note(sentence); }, std::move(make_local)) {}

Run SearchRunner::replay(const Candidate& candidate, const RunOptions& options, std::uint64_t attempt) {
  return run(candidate, options, attempt, false);
}

Run SearchRunner::test(const Candidate& candidate, const RunOptions& options, std::uint64_t attempt) {
  return run(candidate, options, attempt, !options_.test.empty());
}

std::vector<Run> SearchRunner::test_at_once(const Candidate& candidate, const RunOptions& options,
                                            unsigned count) {
  std::vector<std::future<Run>> running;
  running.reserve(count);
  for (unsigned i = 0; i < count; ++i)
    running.push_back(std::async(
        std::launch::async, [&, attempt = next_repeat_++] { return test(candidate, options, attempt); }));
  std::vector<Run> runs;
  runs.reserve(count);
  for (auto& run : running) runs.push_back(run.get());
  return runs;
}

Run SearchRunner::run(const Candidate& candidate, const RunOptions& options, std::uint64_t attempt,
                      bool scripted) {
  const std::string key = fingerprint(
      fmt::format("{} {} {} {}", candidate.fingerprint, attempt, scripted, serialize(JobOrder{options, ""})));
  return std::get<Run>(recall(key, [&] {
    if (froze_before(key, candidate)) return Run{.frozen = true};
    std::atomic<bool> cut_short = false;
    const Cancelled cancelled = [&] { return cut_short = cut_short || stopped(); };
    journal_.begin(key);
    // A replay looks for what the recorded signature names, such as the call that is marked.
    std::optional<Candidate> marked;
    if (!options_.test.empty()) marked.emplace(candidate).trace.metadata.outcome.signature = recorded_;
    const Candidate& sent = marked ? *marked : candidate;
    const auto run = scripted ? pool_.test(sent, options, cancelled) : pool_.run(sent, options, cancelled);
    count_replay();
    if (run && !cut_short) return *run;
    journal_.abandon(key);
    throw Stopped();
  }));
}

bool SearchRunner::froze_before(const std::string& key, const Candidate& candidate) {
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

RunOptions SearchRunner::run_options(Seconds timeout, bool threads) const {
  RunOptions options = options_.replay;
  options.place.timeout = timeout;
  options.threads = threads;
  return options;
}

std::optional<Trace> SearchRunner::observe(const Candidate& candidate, const std::string& device,
                                           Seconds timeout, std::uint64_t calls) {
  const Run run =
      replay(candidate,
             {.place = {device, timeout, options_.replay.place.environment}, .warm = true, .observe = calls});
  return observed_trace(run);
}

SimulationSummary SearchRunner::simulate(const Candidate& candidate, const std::string& question,
                                         const std::function<SimulationSummary(const RunWith&)>& ask) {
  return std::get<SimulationSummary>(recall(question + " " + candidate.fingerprint, [&] {
    Candidate healthy = candidate;
    healthy.trace.metadata.outcome = {};
    healthy.file.clear();
    SimulationSummary summary = ask(
        [&](const RunOptions& how) { return pool_.run_here(healthy, how, [this] { return stopped(); }); });
    ++simulations_;
    count_replay();
    if (stopped()) throw Stopped();
    return summary;
  }));
}

DiagnosticCounts SearchRunner::diagnose(const std::filesystem::path& clang, const SourceProgram& program) {
  return std::get<DiagnosticCounts>(recall("clang " + fingerprint_of(program), [&] {
    DiagnosticCounts counts;
    for (const Diagnostic& diagnostic : clrepro::diagnose(clang, program))
      ++counts[{diagnostic.warning, diagnostic.undefined}];
    return counts;
  }));
}

JournalAnswer SearchRunner::recall(const std::string& key, const std::function<JournalAnswer()>& ask) {
  std::shared_ptr<std::mutex> turn;
  {
    const std::lock_guard lock(asking_);
    std::erase_if(questions_, [](const auto& entry) { return entry.second.use_count() == 1; });
    turn = questions_.try_emplace(key, std::make_shared<std::mutex>()).first->second;
  }
  const std::lock_guard only_asker(*turn);
  if (auto known = journal_.find(key)) return std::move(*known);
  if (stopped()) throw Stopped();
  JournalAnswer answer = ask();
  journal_.record(key, answer);
  return answer;
}

bool SearchRunner::stopped() const { return interrupted() || (enforced_ && out_of_time()); }

void SearchRunner::note(const std::string& sentence) {
  const std::lock_guard lock(speaking_);
  if (options_.note) options_.note(sentence);
}

void SearchRunner::show(std::string pass, const Totals& totals) {
  const std::lock_guard lock(speaking_);
  progress_ = {std::move(pass), totals, replays_, seconds()};
  if (options_.progress) options_.progress(progress_);
}

void SearchRunner::count_replay() {
  const std::lock_guard lock(speaking_);
  progress_.replays = ++replays_;
  progress_.seconds = seconds();
  if (options_.progress) options_.progress(progress_);
}

std::filesystem::path SearchRunner::save_beside(const Trace& trace, const std::string& label) {
  std::filesystem::path path = options_.output;
  path.replace_extension(label + ".cltrace");
  // The input may be such a file from an earlier run.
  if (std::error_code missing; std::filesystem::equivalent(path, options_.input, missing))
    path.replace_extension("new.cltrace");
  save_output(trace, path);
  vouch_for(path);
  return path;
}

}  // namespace clrepro
