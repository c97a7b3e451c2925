#include "base/streams.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <io.h>

#include <atomic>

#include "base/win32/descriptors.h"

namespace clrepro {
namespace {

constexpr DWORD pipe_size = 1 << 20;

/// What is not a pipe never makes its reader wait.
bool is_ready(const Descriptor& stream) {
  DWORD available = 0;
  return stream && (!::PeekNamedPipe(win32::handle_of(stream), nullptr, 0, nullptr, &available, nullptr) ||
                    available > 0);
}

}  // namespace

Pipe::Pipe() {
  HANDLE reading = nullptr;
  HANDLE writing = nullptr;
  if (!::CreatePipe(&reading, &writing, nullptr, pipe_size)) throw win32::last_error("cannot make a pipe");
  read = win32::descriptor_of(win32::Handle(reading));
  write = win32::descriptor_of(win32::Handle(writing));
}

std::array<Descriptor, 2> connected_pair() {
  static std::atomic<unsigned> made = 0;
  const std::wstring name = win32::widen(fmt::format(R"(\\.\pipe\clrepro-{}-{})", own_process_id(), made++));
  win32::Handle server(::CreateNamedPipeW(name.c_str(), PIPE_ACCESS_DUPLEX | FILE_FLAG_FIRST_PIPE_INSTANCE,
                                          PIPE_REJECT_REMOTE_CLIENTS, 1, pipe_size, pipe_size, 0, nullptr));
  win32::Handle client(server ? ::CreateFileW(name.c_str(), GENERIC_READ | GENERIC_WRITE, 0, nullptr,
                                              OPEN_EXISTING, 0, nullptr)
                              : nullptr);
  if (!client) throw win32::last_error("cannot connect to a child process");
  return {win32::descriptor_of(std::move(server)), win32::descriptor_of(std::move(client))};
}

Descriptor inherited_stream(int number) {
  Descriptor stream(number);
  ::SetHandleInformation(win32::handle_of(stream), HANDLE_FLAG_INHERIT, 0);
  return stream;
}

Descriptor standard_input() {
  Descriptor input(::_dup(0));
  if (input) ::_setmode(input.get(), O_BINARY);
  return input;
}

Descriptor null_stream() { return open_file("NUL", O_RDWR); }

Descriptor open_named_pipe(const std::filesystem::path& path) {
  throw Error(fmt::format("cannot make the pipe {}: Windows has none among its files", path.string()));
}

Descriptor open_regular_file(const std::filesystem::path& path) {
  if (std::error_code ignored; std::filesystem::is_directory(path, ignored)) return Descriptor();
  Descriptor file = open_file(path, O_RDONLY);
  return ::GetFileType(win32::handle_of(file)) == FILE_TYPE_DISK ? std::move(file) : Descriptor();
}

Descriptor open_if_stream(const std::filesystem::path& path) {
  if (path != "-") return Descriptor();
  if (::_isatty(0) != 0) throw Error("standard input is a terminal; pipe a trace in, or name one");
  return standard_input();
}

// Nothing waits for a plain pipe but a read, which would hold back a write to the same end.
std::array<bool, 2> wait_readable(const Descriptor& first, const Descriptor& second, Seconds limit) {
  for (const auto start = std::chrono::steady_clock::now();; ::Sleep(1)) {
    const std::array ready = {is_ready(first), is_ready(second)};
    if (ready[0] || ready[1] || std::chrono::steady_clock::now() - start >= limit) return ready;
  }
}

bool send_some(const Descriptor& end, std::string_view& bytes, Seconds) {
  return send_all(end, std::exchange(bytes, {}));
}

bool send_all(const Descriptor& end, std::string_view bytes) {
  DWORD sent = 0;
  return ::WriteFile(win32::handle_of(end), bytes.data(), bytes.size(), &sent, nullptr);
}

bool receive_all(const Descriptor& end, std::string& bytes, ProcessId&) {
  DWORD got = 0;
  for (std::size_t done = 0; done < bytes.size(); done += got)
    if (!::ReadFile(win32::handle_of(end), bytes.data() + done, bytes.size() - done, &got, nullptr))
      return false;
  return true;
}

// There is no sandbox, in which a process would know itself by another id.
void identify_senders(const Descriptor&) {}

void stop_sending(const Descriptor& end) { ::DisconnectNamedPipe(win32::handle_of(end)); }

SharedPage::SharedPage(std::size_t size) : SharedPage(temporary_file(), size) {}

SharedPage::SharedPage(Descriptor inherited, std::size_t size) : file_(std::move(inherited)), size_(size) {
  const win32::Handle section(
      ::CreateFileMappingW(win32::handle_of(file_), nullptr, PAGE_READWRITE, 0, size, nullptr));
  data_ = ::MapViewOfFile(section.get(), FILE_MAP_WRITE, 0, 0, size_);
  if (!data_) throw win32::last_error("cannot share memory with another process");
}

SharedPage::~SharedPage() { ::UnmapViewOfFile(data_); }

}  // namespace clrepro
