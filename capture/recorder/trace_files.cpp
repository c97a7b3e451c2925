#include "capture/recorder/trace_files.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "capture/variables.h"
#include "format/outputs.h"

namespace clrepro {

std::optional<std::uint64_t> TraceFiles::File::number(std::optional<std::uint64_t> call) const {
  return call && *call >= first_call ? std::optional(*call - first_call + state_calls) : std::nullopt;
}

void TraceFiles::File::write_entry(const Entry& entry, std::span<const Token> tokens,
                                   std::string_view bytes) {
  if (awaited_calls == 0) {
    // A call is written as two entries, and loaded as one step.
    loaded_bytes += sizeof(Step) / 2 + tokens.size() * sizeof(Value) + bytes.size();
    return writer->write_entry(entry, tokens, bytes);
  }
  held.push_back({entry, {tokens.begin(), tokens.end()}, std::string(bytes)});
}

void TraceFiles::add_gap(NotedGap gap) {
  // Each file lists where a gap first occurs after its own start, so an occurrence before the oldest file's
  // start can go once there is a later one.
  const std::uint64_t oldest = files_.empty() ? gap.call : files_.front().first_call;
  const std::uint64_t youngest = files_.empty() ? 0 : files_.back().first_call;
  const auto same = [&](const NotedGap& other) { return other.sentence == gap.sentence; };
  if (std::ranges::any_of(gaps_,
                          [&](const NotedGap& other) { return same(other) && other.call >= youngest; }))
    return;
  std::erase_if(gaps_, [&](const NotedGap& other) { return same(other) && other.call < oldest; });
  constexpr std::size_t most_gaps = 400;
  if (gaps_.size() == most_gaps) gap = {gap.call, "there are more gaps than a trace lists"};
  if (gaps_.size() <= most_gaps) gaps_.push_back(std::move(gap));
}

Metadata TraceFiles::for_file(Metadata metadata, const File& file) const {
  std::set<std::string_view> listed;
  for (const NotedGap& gap : gaps_)
    if (const auto call = file.number(gap.call);
        call && (!gap.of_checkpoint || gap.call == file.first_call) && listed.insert(gap.sentence).second)
      metadata.gaps.push_back({gap.sentence, call, gap.kind});
  // What was missed before the checkpoint may live on in an object.
  for (const NotedGap& gap : gaps_)
    if (!gap.of_checkpoint && listed.insert(gap.sentence).second)
      metadata.gaps.push_back({gap.sentence, std::nullopt, gap.kind});
  if (file.restored_calls != 0)
    metadata.restores.push_back({file.state_calls - file.restored_calls, file.state_calls});
  for (const auto [first, end] : restores_)
    if (end > file.first_call)
      metadata.restores.push_back({*file.number(std::max(first, file.first_call)), *file.number(end)});
  return metadata;
}

// A file system takes seconds to free a file of gigabytes, and the application would wait for the recorder.
void TraceFiles::replace_trace() {
  await_replacement();
  replacement_ = std::async(std::launch::async, [old = std::move(files_.front().writer),
                                                 younger = std::move(files_.back().temporary)]() mutable {
    old.reset();
    younger->commit();
  });
  files_.pop_front();
  unsynced_folder_ = folder_;
}

void TraceFiles::await_replacement() {
  if (replacement_.valid()) replacement_.get();
}

void TraceFiles::begin(const std::filesystem::path& path, const Metadata& metadata,
                       const std::vector<LiveState::StoredCall>& state, std::uint64_t call,
                       std::uint64_t restored_calls) {
  const bool is_first = files_.empty();
  folder_ = path.parent_path();
  if (files_.size() == 2) replace_trace();
  const std::uint64_t oldest = files_.empty() ? call : files_.front().first_call;
  std::erase_if(restores_, [&](const CallRange& range) { return range.end <= oldest; });
  File& file = files_.emplace_back(File{.temporary = std::make_unique<ReplacingFile>(path),
                                        .first_call = call,
                                        .state_calls = state.size() + restored_calls,
                                        .restored_calls = restored_calls,
                                        .awaited_calls = restored_calls});
  file.writer = std::make_unique<Writer>(file.temporary->path(), for_file(metadata, file));
  constexpr std::uint64_t large_keep = std::uint64_t{128} << 20;
  if (limit_.keep != 0 && limit_.keep < large_keep) file.writer->compress_in_turn();
  for (const auto& [made, store] : state) file.writer->write(made, *store);
  flush();
  file.state_bytes = file.writer->file_size();
  if (!is_first) return;
  keep_earlier(path, variable::is_set(variable::keep_earlier) ? Keep::everything : Keep::failures);
  std::exchange(file.temporary, nullptr)->commit();
  unsynced_folder_ = folder_;
}

void TraceFiles::write_restored_call(const Entry& entry, std::span<const Token> tokens,
                                     std::string_view bytes) {
  if (files_.empty() || files_.back().awaited_calls == 0) return;
  File& file = files_.back();
  file.writer->write_entry(entry, tokens, bytes);
  file.writer->write_entry({.kind = EntryKind::leave}, {}, "");
  if (--file.awaited_calls > 0) return;
  file.writer->flush();
  file.state_bytes = file.writer->file_size();
  for (const HeldEntry& held : std::exchange(file.held, {}))
    file.write_entry(held.entry, held.tokens, held.bytes);
}

void TraceFiles::write_restored_chunk(const ChunkId& id, std::string_view bytes) {
  if (!files_.empty()) files_.back().writer->write_chunk(id, bytes);
}

void TraceFiles::abandon_checkpoint() {
  if (files_.size() == 2) files_.pop_back();
}

void TraceFiles::finish(Metadata metadata) {
  await_replacement();
  if (files_.empty()) return;
  const File& file = files_.front();
  std::erase_if(metadata.errors, [&](const FailedCall& error) { return !file.number(error.call); });
  for (FailedCall& error : metadata.errors) error.call = *file.number(error.call);
  metadata.outcome.call = file.number(metadata.outcome.call);
  metadata.outcome.launch = file.number(metadata.outcome.launch);
  for (CaughtFailure& caught : metadata.suite.caught) caught.outcome.call = file.number(caught.outcome.call);
  for (TestStart& test : metadata.suite.tests) test.call = file.number(test.call).value_or(0);
  file.writer->finish(for_file(std::move(metadata), file));
  files_.clear();
}

void TraceFiles::write_entry(const Entry& entry, std::span<const Token> tokens, std::string_view bytes) {
  for (File& file : files_) {
    if (entry.kind != EntryKind::readback || file.first_call == file.state_calls) {
      file.write_entry(entry, tokens, bytes);
    } else if (const auto call = file.number(tokens.front().number)) {
      std::vector<Token> renumbered(tokens.begin(), tokens.end());
      renumbered.front().number = *call;
      file.write_entry(entry, renumbered, bytes);
    }
  }
}

void TraceFiles::write_chunk(const ChunkId& id, std::string_view bytes) {
  for (const File& file : files_) file.writer->write_chunk(id, bytes);
}

void TraceFiles::write_chunks(const Step& step, const ChunkStore& store) {
  // Host memory has gone ahead as chunks of its own, which the store lacks.
  for (const File& file : files_) file.writer->write_chunks(step, store, Writer::Chunks::only_in_memory);
}

void TraceFiles::set_level(int level) {
  for (const File& file : files_) file.writer->set_level(level);
}

void TraceFiles::update(const Metadata& metadata) {
  for (const File& file : files_) file.writer->update(for_file(metadata, file));
}

void TraceFiles::flush() {
  for (const File& file : files_) file.writer->flush();
}

void TraceFiles::sync() {
  if (files_.empty()) return;
  await_replacement();
  files_.front().writer->sync();
  if (!unsynced_folder_.empty()) sync_to_disk(std::exchange(unsynced_folder_, {}));
}

// Where there are more than a trace can list, the last takes in the calls between.
void TraceFiles::note_restoring(bool restoring, std::uint64_t call) {
  constexpr std::size_t most_ranges = 60'000;
  if (restoring && restores_.size() < most_ranges) restores_.push_back({call, call});
  if (!restores_.empty()) restores_.back().end = call;
}

void TraceFiles::set_restoring(bool restoring, std::uint64_t call) {
  note_restoring(restoring, call);
  if ((limit_.keep == 0 && !limit_.fits_machine) || files_.empty()) return;
  File& youngest = files_.back();
  youngest.writer->flush();
  const std::uint64_t size = youngest.writer->file_size();
  if (size_before_restoring_) youngest.state_bytes += size - std::min(size, *size_before_restoring_);
  size_before_restoring_ = restoring ? std::optional(size) : std::nullopt;
}

std::string_view TraceFiles::machine_limit_in_sight(std::uint64_t recorded_bytes) {
  File& youngest = files_.back();
  if (recorded_bytes >= youngest.next_look_at_disk) {
    youngest.next_look_at_disk = recorded_bytes + recorded_bytes / 16;
    // The older file goes only at the checkpoint after this one, and other ranks may share the disk.
    std::error_code unknown;
    youngest.fills_disk = recorded_bytes >= std::filesystem::space(folder_, unknown).available / 3;
  }
  if (youngest.fills_disk) return "fill the disk";
  return youngest.loaded_bytes >= loadable_size_ / 5 * 2 ? "have more calls than fit in memory" : "";
}

bool TraceFiles::wants_checkpoint() {
  if (files_.empty() || size_before_restoring_ || files_.back().awaited_calls > 0) return false;
  const std::uint64_t recorded = files_.back().writer->file_size() - files_.back().state_bytes;
  const std::string_view danger = limit_.fits_machine ? machine_limit_in_sight(recorded) : "";
  if (!danger.empty() && !std::exchange(has_told_of_limit_, true))
    warn(fmt::format("the trace would {}, so from now on it keeps only a checkpoint and what follows",
                     danger));
  // A little short of half, since the checkpoint takes a while to come.
  return !danger.empty() || (limit_.keep != 0 && recorded >= limit_.keep / 20 * 9);
}

}  // namespace clrepro
