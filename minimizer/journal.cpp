#include "minimizer/journal.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

namespace clrepro {

Journal::Journal(std::filesystem::path path, const std::string& identity, bool sync)
    : path_(std::move(path)),
      file_(open_file(path_, O_RDWR | O_CREAT | O_APPEND)),
      sync_(sync),
      boot_(sync ? read_file("/proc/sys/kernel/random/boot_id") : "") {
  if (::flock(file_.get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK)
    throw Error("another clrepro minimize is using " + path_.string() +
                "; wait for it, or name another output");
  const std::size_t intact = load(read_file(path_), identity);
  if (::ftruncate(file_.get(), static_cast<off_t>(intact)) != 0)
    throw system_error("cannot write " + path_.string());
  resumed_ = !answers_.empty() || !unfinished_.empty();
  if (intact == 0) append({"journal", identity});
  if (sync) ::fsync(open_file(std::filesystem::absolute(path_).parent_path(), O_RDONLY).get());
}

std::size_t Journal::load(std::string_view bytes, const std::string& identity) {
  std::string_view rest = bytes;
  try {
    if (unframe(rest) != Message{"journal", identity}) return 0;
    for (auto message = unframe(rest); message && message->size() >= 2; message = unframe(rest)) {
      const std::string& key = (*message)[1];
      unfinished_.erase(key);
      if (message->front() == "begin") unfinished_[key] = message->back();
      if (message->front() == "answer") answers_[key] = Message(message->begin() + 2, message->end());
    }
  } catch (const Error&) {
    return bytes.size() - rest.size();  // a power cut leaves a torn end
  }
  return bytes.size() - rest.size();
}

void Journal::append(const Message& message) { write_all(file_.get(), frame(message), path_.string()); }

std::optional<Message> Journal::find(const std::string& key) const {
  const std::lock_guard lock(mutex_);
  const auto found = answers_.find(key);
  return found == answers_.end() ? std::nullopt : std::optional(found->second);
}

void Journal::record(const std::string& key, const Message& answer) {
  Message message = {"answer", key};
  message.insert(message.end(), answer.begin(), answer.end());
  const std::lock_guard lock(mutex_);
  append(message);
  answers_[key] = answer;
  news_ = true;
}

void Journal::begin(const std::string& key) {
  if (!sync_) return;
  const std::lock_guard lock(mutex_);
  append({"begin", key, boot_});
  if (::fdatasync(file_.get()) != 0) throw system_error("cannot write " + path_.string());
}

void Journal::abandon(const std::string& key) {
  const std::lock_guard lock(mutex_);
  if (sync_) append({"abandon", key});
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

void Journal::discard() { std::filesystem::remove(path_); }

}  // namespace clrepro
