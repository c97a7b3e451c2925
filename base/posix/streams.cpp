#include "base/streams.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>

namespace clrepro {

namespace {

int poll_limit(Seconds limit) {
  return static_cast<int>(std::chrono::round<std::chrono::milliseconds>(limit).count());
}

Descriptor anonymous_file(std::size_t size) {
  Descriptor file(::memfd_create("shared", MFD_CLOEXEC));
  if (!file || ::ftruncate(file.get(), static_cast<off_t>(size)) != 0)
    throw system_error("cannot share memory with a child process");
  return file;
}

}  // namespace

Pipe::Pipe() {
  std::array<int, 2> ends{};
  if (::pipe2(ends.data(), O_CLOEXEC) != 0) throw system_error("cannot make a pipe");
  read = Descriptor(ends[0]);
  write = Descriptor(ends[1]);
}

std::array<Descriptor, 2> connected_pair() {
  std::array<int, 2> ends{};
  if (::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0)
    throw system_error("cannot connect to a child process");
  return {Descriptor(ends[0]), Descriptor(ends[1])};
}

Descriptor inherited_stream(int number) {
  ::fcntl(number, F_SETFD, FD_CLOEXEC);
  return Descriptor(number);
}

Descriptor standard_input() { return Descriptor(::fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 3)); }

Descriptor null_stream() { return open_file("/dev/null", O_RDWR); }

Descriptor open_named_pipe(const std::filesystem::path& path) {
  ::mkfifo(path.c_str(), 0600);
  return open_file(path, O_RDWR);
}

Descriptor open_regular_file(const std::filesystem::path& path) {
  Descriptor file = open_file(path, O_RDONLY | O_NONBLOCK);
  struct stat status{};
  return ::fstat(file.get(), &status) == 0 && S_ISREG(status.st_mode) ? std::move(file) : Descriptor();
}

Descriptor open_if_stream(const std::filesystem::path& path) {
  // Their names lead elsewhere in a child process.
  if (path == "-" || path == "/dev/stdin") {
    if (::isatty(STDIN_FILENO) != 0)
      throw Error("standard input is a terminal; pipe a trace in, or name one");
    return standard_input();
  }
  std::error_code ignored;
  if (!std::filesystem::is_fifo(path, ignored) && path.parent_path() != "/dev/fd") return Descriptor();
  // A named pipe that nobody writes to must not hold us for good.
  Descriptor stream = open_file(path, O_RDONLY | O_NONBLOCK);
  if (path.parent_path() != "/dev/fd") wait_readable(stream, Seconds(5));
  ::fcntl(stream.get(), F_SETFL, 0);
  return stream;
}

std::array<bool, 2> wait_readable(const Descriptor& first, const Descriptor& second, Seconds limit) {
  std::array<pollfd, 2> streams = {{{first.get(), POLLIN, 0}, {second.get(), POLLIN, 0}}};
  ::poll(streams.data(), streams.size(), poll_limit(limit));
  return {streams[0].revents != 0, streams[1].revents != 0};
}

bool send_some(const Descriptor& end, std::string_view& bytes, Seconds limit) {
  pollfd wanted{.fd = end.get(), .events = POLLOUT};
  if (::poll(&wanted, 1, poll_limit(limit)) <= 0) return true;
  const ssize_t sent = ::send(end.get(), bytes.data(), bytes.size(), MSG_NOSIGNAL | MSG_DONTWAIT);
  if (sent < 0) return errno == EAGAIN || errno == EINTR;
  bytes.remove_prefix(sent);
  return true;
}

bool send_all(const Descriptor& end, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t sent = ::send(end.get(), bytes.data(), bytes.size(), MSG_NOSIGNAL);
    if (sent < 0 && errno != EINTR) return false;
    bytes.remove_prefix(std::max<ssize_t>(sent, 0));
  }
  return true;
}

bool receive_all(const Descriptor& end, std::string& bytes, ProcessId& sender) {
  for (iovec rest{bytes.data(), bytes.size()}; rest.iov_len > 0;) {
    alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(ucred))> control{};
    msghdr message{
        .msg_iov = &rest, .msg_iovlen = 1, .msg_control = control.data(), .msg_controllen = control.size()};
    const ssize_t got = ::recvmsg(end.get(), &message, 0);
    if (got < 0 && errno == EINTR) continue;
    if (got <= 0) return false;
    if (const cmsghdr* header = CMSG_FIRSTHDR(&message); header && header->cmsg_type == SCM_CREDENTIALS)
      std::memcpy(&sender, CMSG_DATA(header), sizeof sender);
    rest = {static_cast<char*>(rest.iov_base) + got, rest.iov_len - got};
  }
  return true;
}

void identify_senders(const Descriptor& end) {
  const int enabled = 1;
  ::setsockopt(end.get(), SOL_SOCKET, SO_PASSCRED, &enabled, sizeof enabled);
}

void stop_sending(const Descriptor& end) { ::shutdown(end.get(), SHUT_WR); }

SharedPage::SharedPage(std::size_t size) : SharedPage(anonymous_file(size), size) {}

SharedPage::SharedPage(Descriptor inherited, std::size_t size)
    : file_(std::move(inherited)),
      size_(size),
      data_(::mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, file_.get(), 0)) {
  if (data_ == MAP_FAILED) throw system_error("cannot share memory with another process");
}

SharedPage::~SharedPage() { ::munmap(data_, size_); }

}  // namespace clrepro
