#include "replay/job.h"

#include <sys/mman.h>
#include <sys/socket.h>

#include <cerrno>
#include <cstring>

#include "base/files.h"

namespace clrepro {
namespace {

struct NoteHead {
  std::uint32_t size = 0;
  std::uint32_t topic = 0;
};

template <class JobType>
auto texts_in(JobType& job) {
  return std::array{&job.trace, &job.device, &job.folder, &job.observed, &job.sync_log};
}
template <class JobType>
auto flags_in(JobType& job) {
  return std::array{&job.threads, &job.guard,  &job.warm,       &job.keep_context,
                    &job.verify,  &job.strict, &job.finish_each};
}

bool receive_all(int line, void* bytes, std::size_t size, pid_t& sender) {
  for (iovec rest{bytes, size}; rest.iov_len > 0;) {
    alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(ucred))> control{};
    msghdr message{
        .msg_iov = &rest, .msg_iovlen = 1, .msg_control = control.data(), .msg_controllen = control.size()};
    const ssize_t got = ::recvmsg(line, &message, 0);
    if (got < 0 && errno == EINTR) continue;
    if (got <= 0) return false;
    if (const cmsghdr* header = CMSG_FIRSTHDR(&message); header && header->cmsg_type == SCM_CREDENTIALS)
      std::memcpy(&sender, CMSG_DATA(header), sizeof sender);
    rest = {static_cast<char*>(rest.iov_base) + got, rest.iov_len - got};
  }
  return true;
}

}  // namespace

void send_note(int line, Topic topic, const std::vector<std::string>& words) {
  std::string bytes(sizeof(NoteHead), '\0');
  for (const std::string& word : words) {
    const auto size = static_cast<std::uint32_t>(word.size());
    bytes.append(reinterpret_cast<const char*>(&size), sizeof size).append(word);
  }
  const NoteHead head{static_cast<std::uint32_t>(bytes.size() - sizeof head),
                      static_cast<std::uint32_t>(topic)};
  std::memcpy(bytes.data(), &head, sizeof head);
  for (std::string_view rest = bytes; !rest.empty();) {
    const ssize_t sent = ::send(line, rest.data(), rest.size(), MSG_NOSIGNAL);
    if (sent < 0 && errno != EINTR) return;
    rest.remove_prefix(std::max<ssize_t>(sent, 0));
  }
}

std::optional<Note> receive_note(int line) {
  constexpr std::uint32_t largest_note = 64 << 20;
  Note note;
  NoteHead head;
  if (!receive_all(line, &head, sizeof head, note.sender) || head.size > largest_note) return std::nullopt;
  std::string bytes(head.size, '\0');
  if (!receive_all(line, bytes.data(), bytes.size(), note.sender)) return std::nullopt;
  note.topic = static_cast<Topic>(head.topic);
  std::uint32_t size = 0;
  for (std::size_t at = 0; at + sizeof size <= bytes.size(); at += sizeof size + size) {
    std::memcpy(&size, bytes.data() + at, sizeof size);
    note.words.push_back(bytes.substr(at + sizeof size, size));
  }
  return note;
}

std::vector<std::string> words_of(const Job& job) {
  std::vector<std::string> words = {std::string(1, static_cast<char>(job.fill))};
  for (const bool* flag : flags_in(job)) words.front() += *flag ? '1' : '0';
  for (const std::string* text : texts_in(job)) words.push_back(*text);
  words.insert(words.end(), job.data.begin(), job.data.end());
  return words;
}

Job job_from(const std::vector<std::string>& words) {
  Job job{.fill = static_cast<std::uint8_t>(words.at(0).at(0))};
  for (std::size_t at = 1; bool* flag : flags_in(job)) *flag = words[0].at(at++) == '1';
  std::size_t at = 1;
  for (std::string* text : texts_in(job)) *text = words.at(at++);
  job.data.assign(words.begin() + static_cast<std::ptrdiff_t>(at), words.end());
  return job;
}

std::vector<std::string> words_of(const std::string& index, const Device& device) {
  std::vector<std::string> words = texts_of(device);
  words.insert(words.begin(), {index, std::to_string(device.type)});
  return words;
}

Device device_in(const Note& note) {
  const std::uint64_t type = std::stoull(note.words.at(1));
  return device_from({note.words.begin() + 2, note.words.end()}, type);
}

Progress& Progress::map(int descriptor) {
  void* page = ::mmap(nullptr, sizeof(Progress), PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0);
  if (page == MAP_FAILED) throw system_error("cannot share memory between clrepro and its player");
  return *static_cast<Progress*>(page);
}

}  // namespace clrepro
