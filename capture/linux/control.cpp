#include "capture/control.h"

#include <fmt/core.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include <array>

namespace clrepro {
namespace {

/// `act` is bind or connect. The name is in the abstract namespace, so it leaves no file behind.
Descriptor control_socket(pid_t application, int flags, int (*act)(int, const sockaddr*, socklen_t)) {
  sockaddr_un address{.sun_family = AF_UNIX};
  fmt::format_to(address.sun_path + 1, "clrepro/{}", application);
  Descriptor line(::socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | flags, 0));
  return act(line.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0 ? std::move(line)
                                                                                           : Descriptor();
}

bool peer_is(const Descriptor& line, uid_t user) {
  ucred peer{};
  socklen_t size = sizeof peer;
  return ::getsockopt(line.get(), SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 &&
         (peer.uid == user || peer.uid == 0);
}

}  // namespace

Descriptor listen_for_attach(pid_t application) {
  Descriptor listener = control_socket(application, SOCK_NONBLOCK, ::bind);
  if (!listener || ::listen(listener.get(), 4) != 0) throw system_error("cannot listen for `clrepro attach`");
  return listener;
}

Descriptor accept_attach(const Descriptor& listener) {
  Descriptor line(::accept4(listener.get(), nullptr, nullptr, SOCK_CLOEXEC));
  return line && peer_is(line, ::geteuid()) ? std::move(line) : Descriptor();
}

Descriptor connect_to_recorder(pid_t application) {
  struct stat process = {};
  Descriptor line = control_socket(application, 0, ::connect);
  return line && ::stat(fmt::format("/proc/{}", application).c_str(), &process) == 0 &&
                 peer_is(line, process.st_uid)
             ? std::move(line)
             : Descriptor();
}

void say(const Descriptor& line, std::string_view text) {
  ::send(line.get(), text.data(), text.size(), MSG_NOSIGNAL);
}

std::optional<std::string> hear(const Descriptor& line, int milliseconds) {
  pollfd waiting{line.get(), POLLIN};
  if (::poll(&waiting, 1, milliseconds) <= 0) return std::nullopt;
  std::array<char, 8192> text;
  return std::string(text.data(), std::max<ssize_t>(::recv(line.get(), text.data(), text.size(), 0), 0));
}

}  // namespace clrepro
