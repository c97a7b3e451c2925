#include "capture/recorder/tapes.h"

#include <fcntl.h>
#include <unistd.h>

namespace clrepro {

std::optional<std::uint64_t> Tapes::Tape::number(std::optional<std::uint64_t> call) const {
  return call && *call >= first_call ? std::optional(*call - first_call + state_calls) : std::nullopt;
}

void Tapes::begin(const std::filesystem::path& path, const Metadata& metadata,
                  const std::vector<LiveState::StoredCall>& state, std::uint64_t call) {
  if (tapes_.size() == 2) tapes_.pop_front();
  Tape& tape = tapes_.emplace_back(
      Tape{.file = std::make_unique<ReplacingFile>(path), .first_call = call, .state_calls = state.size()});
  tape.writer = std::make_unique<Writer>(tape.file->path(), metadata);
  for (const auto& [made, store] : state) tape.writer->write(made, *store);
  flush();
  tape.state_bytes = tape.writer->file_size();
  if (auto& file = tapes_.front().file) {
    file->commit();
    file.reset();
    unsynced_folder_ = path.parent_path();
  }
}

void Tapes::finish(Metadata metadata) {
  if (tapes_.empty()) return;
  const Tape& tape = tapes_.front();
  std::erase_if(metadata.errors, [&](const FailedCall& error) { return !tape.number(error.call); });
  for (FailedCall& error : metadata.errors) error.call = *tape.number(error.call);
  metadata.outcome.call = tape.number(metadata.outcome.call);
  metadata.outcome.launch = tape.number(metadata.outcome.launch);
  tape.writer->finish(std::move(metadata));
  tapes_.clear();
}

void Tapes::write_entry(const Entry& entry, std::span<const Token> tokens, std::string_view bytes) {
  for (const Tape& tape : tapes_) {
    if (entry.kind != EntryKind::readback || tape.first_call == tape.state_calls) {
      tape.writer->write_entry(entry, tokens, bytes);
    } else if (const auto call = tape.number(tokens.front().number)) {
      std::vector<Token> renumbered(tokens.begin(), tokens.end());
      renumbered.front().number = *call;
      tape.writer->write_entry(entry, renumbered, bytes);
    }
  }
}

void Tapes::write_chunk(const ChunkId& id, std::string_view bytes) {
  for (const Tape& tape : tapes_) tape.writer->write_chunk(id, bytes);
}

void Tapes::write_chunks(const Step& step, const ChunkStore& store) {
  // Host memory has gone ahead as chunks of its own, which the store lacks.
  for (const Tape& tape : tapes_) tape.writer->write_chunks(step, store, Writer::Chunks::only_in_memory);
}

void Tapes::set_level(int level) {
  for (const Tape& tape : tapes_) tape.writer->set_level(level);
}

void Tapes::update(const Metadata& metadata) {
  for (const Tape& tape : tapes_) tape.writer->update(metadata);
}

void Tapes::flush() {
  for (const Tape& tape : tapes_) tape.writer->flush();
}

void Tapes::sync() {
  if (tapes_.empty()) return;
  tapes_.front().writer->sync();
  if (!unsynced_folder_.empty()) ::fsync(open_file(std::exchange(unsynced_folder_, {}), O_RDONLY).get());
}

void Tapes::set_restoring(bool restoring) {
  if (keep_ == 0 || tapes_.empty()) return;
  Tape& youngest = tapes_.back();
  youngest.writer->flush();
  const std::uint64_t size = youngest.writer->file_size();
  if (size_before_restoring_) youngest.state_bytes += size - std::min(size, *size_before_restoring_);
  size_before_restoring_ = restoring ? std::optional(size) : std::nullopt;
}

bool Tapes::wants_checkpoint() const {
  if (keep_ == 0 || tapes_.empty() || size_before_restoring_) return false;
  // A little short of half, since the checkpoint takes a while to come.
  return tapes_.back().writer->file_size() - tapes_.back().state_bytes >= keep_ / 20 * 9;
}

}  // namespace clrepro
