// Byte streams to and from other processes.
#pragma once

#include <array>
#include <string>
#include <string_view>

#include "base/files.h"
#include "base/process.h"

namespace clrepro {

/// These throw Error.
struct Pipe {
  Pipe();
  Descriptor read;
  Descriptor write;
};
/// The two ends of a two-way connection. Sending to one whose peer has gone fails, and raises no signal.
std::array<Descriptor, 2> connected_pair();
/// The stream that our parent gave us under this number. Our own children do not get it.
Descriptor inherited_stream(int number);
Descriptor standard_input();
/// Reads as empty, and drops what is written.
Descriptor null_stream();
/// A file that a child's output is added to.
Descriptor open_log(const std::filesystem::path& path);
/// Makes a named pipe, and returns its reading end, which stays open as writers come and go.
Descriptor open_named_pipe(const std::filesystem::path& path);
void write_standard_output(std::string_view bytes);

/// Empty for a pipe, a device or a folder, which it does not wait for.
Descriptor open_regular_file(const std::filesystem::path& path);
/// A pipe, or for "-" standard input; empty for anything else.
Descriptor open_if_stream(const std::filesystem::path& path);
/// Up to `size` bytes from the start of a regular file.
std::string read_head(const Descriptor& file, std::size_t size);
void copy_stream(const Descriptor& stream, const std::filesystem::path& copy);
/// Which of the two have something to read, or have ended, within `limit`. Empty descriptors never do.
std::array<bool, 2> wait_readable(const Descriptor& first, const Descriptor& second, Seconds limit);
bool wait_readable(const Descriptor& stream, Seconds limit);
/// Appends what a readable stream holds, up to 64 KiB. False at its end.
bool read_available(const Descriptor& stream, std::string& bytes);

// These are for the ends of a connection. They return false once the peer has gone.
/// Sends what fits within `limit`, and takes that off `bytes`.
bool send_some(const Descriptor& end, std::string_view& bytes, Seconds limit);
bool send_all(const Descriptor& end, std::string_view bytes);
/// Fills all of `bytes`. After `identify_senders`, `sender` gets the id that the sending process has for us,
/// which is not the one that it knows if it runs in a sandbox. Windows leaves `sender` alone.
bool receive_all(const Descriptor& end, std::string& bytes, ProcessId& sender);
void identify_senders(const Descriptor& end);
/// The peer reads to an end, and may still answer.
void stop_sending(const Descriptor& end);

/// Zeroed memory that a child can map too.
class SharedPage {
 public:
  /// These throw Error.
  explicit SharedPage(std::size_t size);
  SharedPage(Descriptor inherited, std::size_t size);
  SharedPage(const SharedPage&) = delete;
  SharedPage& operator=(const SharedPage&) = delete;
  ~SharedPage();

  void* data() const { return data_; }
  const Descriptor& descriptor() const { return file_; }

 private:
  Descriptor file_;
  std::size_t size_;
  void* data_;
};

}  // namespace clrepro
