#include "capture/naming.h"

#include <fcntl.h>
#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <set>

#include "capture/variables.h"
#include "format/outputs.h"

namespace clrepro {

namespace fs = std::filesystem;

fs::path with_process_id(const fs::path& trace, ProcessId process) {
  return trace.parent_path() /
         fmt::format("{}.{}{}", trace.stem().string(), process, trace.extension().string());
}

Announcement::Announcement(ProcessId application) : application_(application) {
  if (!variable::is_set(variable::session)) return;
  const fs::path session = variable::text(variable::session);
  const fs::path path = session / fmt::format("{:010}.{}", own_process_id(), application);
  try {
    entry_ = open_file(path, O_WRONLY | O_CREAT | O_APPEND);
  } catch (const Error&) {
    return;  // the session is over
  }
  while (!try_lock(entry_, Lock::exclusive)) std::this_thread::yield();
  session_ = session;
  session_lock_ = keep_scratch(session);
}

fs::path Announcement::choose_trace(const std::string& application_name) {
  std::string name(variable::text(variable::output));
  if (name.empty()) return fs::absolute(with_process_id(application_name + ".cltrace", application_));
  if (variable::is_set(variable::session)) {
    if (std::error_code ignored; entry_ && fs::create_directory(session_ / "claimed", ignored)) return name;
    // A process that has called exec comes a second time.
    return unused_name(name, std::to_string(application_));
  }
  if (const std::size_t mark = name.find("%p"); mark != std::string::npos)
    name.replace(mark, 2, std::to_string(application_));
  try {
    claim(fs::absolute(name));
    return fs::absolute(name);
  } catch (const Error&) {
    fs::path numbered = fs::absolute(with_process_id(name, application_));
    warn(fmt::format("another process is writing {}, so this one's trace is {}", name, numbered.string()));
    return numbered;
  }
}

void Announcement::claim(const fs::path& trace) {
  if (output_ && output_->output() == trace) return;
  const bool is_sessions = entry_ && trace == variable::text(variable::output);
  output_.emplace(trace, is_sessions ? OutputLock::Mode::join : OutputLock::Mode::first);
}

// An entry holds the trace's name, and behind a zero byte the cause of a loss.
void Announcement::write_entry(std::string_view loss) const try {
  if (!entry_) return;
  truncate_file(entry_, 0, session_.string());
  write_all(entry_.get(), fmt::format("{}{}{}", trace_.string(), '\0', loss), session_.string());
} catch (const Error&) {
  return;  // `record` finds the entry blank
}

void Announcement::announce(const fs::path& trace) {
  trace_ = trace;
  write_entry("");
}

void Announcement::announce_loss(std::string_view cause) const { write_entry(cause); }

void Announcement::announce_hang() const {
  if (std::error_code ignored; entry_) fs::create_directory(session_ / "hang", ignored);
}

bool hang_announced_in(const fs::path& session) { return fs::exists(session / "hang"); }

std::vector<Announced> announced_in(const fs::path& session) {
  std::vector<Announced> recorders;
  for (const fs::path& entry : std::set<fs::path>(fs::directory_iterator(session), {})) {
    if (!entry.has_extension() || !entry.filename().string().starts_with('0')) continue;
    const bool running = !try_lock(open_file(entry, O_RDONLY), Lock::shared);
    const std::string text = read_file(entry);
    const std::size_t end = std::min(text.find('\0'), text.size());
    recorders.push_back({.application = std::stoi(entry.extension().string().substr(1)),
                         .trace = text.substr(0, end),
                         .loss = text.substr(std::min(end + 1, text.size())),
                         .running = running,
                         .is_blank = text.empty()});
  }
  return recorders;
}

std::uint64_t parse_size(std::string_view text) {
  constexpr double smallest = 1 << 20;
  constexpr double largest = 1ULL << 50;
  double number = 0;
  const std::string_view unit(std::from_chars(text.begin(), text.end(), number).ptr, text.end());
  const std::size_t power =
      unit.empty() ? 0 : std::string_view("BKMGT").find(static_cast<char>(std::toupper(unit[0])));
  const bool known = power != std::string_view::npos &&
                     (unit.size() <= 1 || unit.substr(1) == "B" || unit.substr(1) == "iB");
  const double size = known ? number * static_cast<double>(1ULL << 10 * power) : 0;
  if (!(size >= smallest && size <= largest))
    throw Error(fmt::format("\"{}\" is not a size of 1M or more; write it as in 16M or 2G", text));
  return static_cast<std::uint64_t>(size);
}

}  // namespace clrepro
