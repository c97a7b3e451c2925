#include "minimizer/journal.h"

#include "minimizer/workers/framing.h"
#include "minimizer/workers/worker.capnp.h"
#include "replay/wire.h"

namespace clrepro {
namespace {

using JournalRecord = schema::JournalRecord;

/// `fill` says what the record is.
template <class Fill>
std::string framed_record(const std::string& key, Fill fill) {
  return frame(wire::write_message<JournalRecord>([&](JournalRecord::Builder out) {
    out.setKey(wire::as_data(key));
    fill(out);
  }));
}

void put_answer(JournalRecord::Builder out, const Run& run) { wire::put(out.initRun(), run); }

void put_answer(JournalRecord::Builder out, const SimulationSummary& summary) {
  auto simulation = out.initSimulation();
  simulation.setFinished(summary.finished);
  simulation.setReason(wire::as_data(summary.reason));
  simulation.setSeconds(summary.seconds.count());
  auto faults = simulation.initFaults(summary.faults.size());
  for (unsigned i = 0; const auto& [mark, places] : summary.faults) {
    auto fault = faults[i++];
    fault.setKind(static_cast<std::uint8_t>(mark.kind));
    fault.setIsWrite(mark.is_write);
    fault.setIsFar(mark.is_far);
    fault.setIsLocal(mark.is_local);
    fault.setPlace(mark.place);
    fault.setIsFirstAccess(summary.first_access == mark);
    fault.setPlaces(places);
  }
}

void put_answer(JournalRecord::Builder out, const DiagnosticCounts& counts) {
  auto list = out.initDiagnostics(counts.size());
  for (unsigned i = 0; const auto& [kind, count] : counts) {
    auto item = list[i++];
    item.setWarning(wire::as_data(kind.warning));
    item.setUndefined(kind.undefined);
    item.setCount(count);
  }
}

std::optional<JournalAnswer> answer_in(JournalRecord::Reader in) {
  if (in.isRun()) return wire::run_of(in.getRun());
  if (in.isSimulation()) {
    const auto simulation = in.getSimulation();
    SimulationSummary summary{simulation.getFinished(), wire::text(simulation.getReason()),
                              wire::seconds_of(simulation.getSeconds())};
    for (const auto fault : simulation.getFaults()) {
      const FaultMark mark{static_cast<FindingKind>(fault.getKind()), fault.getIsWrite(), fault.getIsFar(),
                           fault.getIsLocal(), fault.getPlace()};
      summary.faults[mark] = fault.getPlaces();
      if (fault.getIsFirstAccess()) summary.first_access = mark;
    }
    return summary;
  }
  if (!in.isDiagnostics()) return std::nullopt;
  DiagnosticCounts counts;
  for (const auto item : in.getDiagnostics())
    counts[{wire::text(item.getWarning()), item.getUndefined()}] = item.getCount();
  return counts;
}

}  // namespace

Journal::Journal(std::filesystem::path path, const std::string& identity, bool sync, std::string boot)
    : file_(std::move(path)), sync_(sync), boot_(std::move(boot)) {
  if (!file_.try_lock())
    throw Error("another clrepro minimize is using " + file_.path().string() +
                "; wait for it, or name another output");
  const std::string heading = framed_record(identity, [](JournalRecord::Builder out) { out.setIdentity(); });
  const std::string bytes = read_file(file_.path());
  // Every journal begins with the length of its heading, whose upper bytes are zero.
  if (bytes.size() >= 4 && bytes.substr(0, 8).find('\0') == std::string::npos)
    throw Error(file_.path().string() +
                " is not a journal, so it is not replaced; remove it, or name another output");
  if (bytes.starts_with(heading)) {
    file_.truncate(heading.size() + load(std::string_view(bytes).substr(heading.size())));
  } else {
    file_.truncate(0);
    file_.append(heading);
  }
  resumed_ = !answers_.empty() || !unfinished_.empty();
  if (sync) sync_to_disk(std::filesystem::absolute(file_.path()).parent_path());
}

std::size_t Journal::load(std::string_view records) {
  const auto take = [&](JournalRecord::Reader in) {
    const std::string key = wire::text(in.getKey());
    unfinished_.erase(key);
    if (in.isBegin()) unfinished_[key] = wire::text(in.getBegin());
    if (auto answer = answer_in(in)) answers_[key] = std::move(*answer);
  };
  std::string_view rest = records;
  try {
    while (const auto message = unframe(rest)) wire::read_message<JournalRecord>(*message, take);
  } catch (const Error&) {
    return records.size() - rest.size();  // a power cut leaves a torn end
  }
  return records.size() - rest.size();
}

std::optional<JournalAnswer> Journal::find(const std::string& key) const {
  const std::lock_guard lock(mutex_);
  const auto found = answers_.find(key);
  return found == answers_.end() ? std::nullopt : std::optional(found->second);
}

void Journal::record(const std::string& key, const JournalAnswer& answer) {
  const std::string record = framed_record(key, [&](JournalRecord::Builder out) {
    std::visit([&](const auto& value) { put_answer(out, value); }, answer);
  });
  const std::lock_guard lock(mutex_);
  file_.append(record);
  answers_[key] = answer;
  news_ = true;
}

void Journal::begin(const std::string& key) {
  if (!sync_) return;
  const std::lock_guard lock(mutex_);
  file_.append(framed_record(key, [&](JournalRecord::Builder out) { out.setBegin(wire::as_data(boot_)); }));
  file_.sync();
}

void Journal::abandon(const std::string& key) {
  if (!sync_) return;
  const std::lock_guard lock(mutex_);
  file_.append(framed_record(key, [](JournalRecord::Builder out) { out.setAbandon(); }));
}

Journal::Fate Journal::fate(const std::string& key) const {
  const auto found = unfinished_.find(key);
  if (!sync_ || found == unfinished_.end()) return Fate::unknown;
  return found->second == boot_ ? Fate::killed : Fate::machine_down;
}

bool Journal::has_news() const {
  const std::lock_guard lock(mutex_);
  return news_;
}

void Journal::discard() { std::filesystem::remove(path()); }

}  // namespace clrepro
