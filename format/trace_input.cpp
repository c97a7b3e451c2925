#include "format/trace_input.h"

#include <fmt/core.h>

#include <algorithm>
#include <list>
#include <string>

#include "base/streams.h"
#include "format/unzip.h"

namespace clrepro {
namespace {

namespace fs = std::filesystem;
using namespace std::string_view_literals;

constexpr std::string_view trace_magic(trace_magic_bytes.data(), trace_magic_bytes.size());

struct Lookalike {
  std::size_t offset;
  std::string_view mark;
  std::string_view advice;
};

constexpr std::array lookalikes = {
    Lookalike{0, "\x28\xB5\x2F\xFD", "is compressed with zstd; unpack it with `unzstd`"},
    Lookalike{0, "\xFD\x37zXZ", "is compressed with xz; unpack it with `unxz`"},
    Lookalike{0, "BZh", "is compressed with bzip2; unpack it with `bunzip2`"},
    Lookalike{0, "7z\xBC\xAF", "is a 7-Zip archive; unpack it with `7z x`"},
    Lookalike{257, "ustar", "is a tar archive; unpack it with `tar xf`"},
    Lookalike{0, "version https://git-lfs", "is a Git LFS pointer; fetch the trace with `git lfs pull`"},
    Lookalike{0, "\0\5\x16\7"sv, "holds only macOS's attributes of a file; name the one without \"._\""},
    Lookalike{0, "<!DOCTYPE", "is a web page; if it is a download, fetch the file itself"},
    Lookalike{1, "CLTR", "was changed by a transfer as text; get a binary copy, or send it in a zip"},
    Lookalike{3, "CLTR", "was changed by a transfer as text; get a binary copy, or send it in a zip"},
};

std::string_view what_it_is(std::string_view head) {
  if (head.empty()) return "is not a clrepro trace, but empty; get another copy";
  if (trace_magic.starts_with(head)) return "ends within its first bytes; get another copy";
  for (const Lookalike& other : lookalikes)
    if (head.size() > other.offset && head.substr(other.offset).starts_with(other.mark)) return other.advice;
  return "is not a clrepro trace; make one with `clrepro record`";
}

fs::path trace_in_folder(const fs::path& folder) {
  std::vector<fs::path> traces = traces_in(folder);
  // A ticket may have been unzipped beside its zip and its recording.
  if (const fs::path tickets = folder / "trace.cltrace"; std::ranges::count(traces, tickets) != 0)
    traces = {tickets};
  if (traces.empty())
    throw Error(
        fmt::format("{} is not a clrepro trace, but a folder with no .cltrace file in it", folder.string()));
  if (traces.size() > 1)
    throw Error(fmt::format("{} is a folder of {} traces; name one, or group them with `clrepro triage`",
                            folder.string(), traces.size()));
  return traces.front();
}

std::list<ScratchFolder>& copies_of_streams() {
  static std::list<ScratchFolder> folders;
  return folders;
}

}  // namespace

bool is_macos_shadow(const fs::path& name) { return name.filename().string().starts_with("._"); }

std::vector<fs::path> traces_in(const fs::path& folder) {
  std::vector<fs::path> traces;
  for (const auto& entry :
       fs::recursive_directory_iterator(folder, fs::directory_options::skip_permission_denied)) {
    std::error_code ignored;
    const fs::path& path = entry.path();
    const std::string name = path.filename().string();
    const bool is_ticket =
        name.ends_with(".zip") && !fs::exists(fs::path(path).replace_extension("cltrace"), ignored);
    if ((name.ends_with(".cltrace") || name.ends_with(".cltrace.gz") || is_ticket) &&
        !is_macos_shadow(path) && !entry.is_directory(ignored))
      traces.push_back(path);
  }
  std::ranges::sort(traces);
  return traces;
}

Descriptor open_trace(const fs::path& path) {
  std::error_code ignored;
  Descriptor file = open_regular_file(fs::is_directory(path, ignored) ? trace_in_folder(path) : path);
  constexpr int most_wrappers = 3;  // CI servers zip a ticket again
  for (int wrappers = 0; file; ++wrappers) {
    const std::string head = read_head(file, 512);
    if (head.starts_with(trace_magic)) return file;
    if (wrappers < most_wrappers && head.starts_with("PK\3\4"))
      file = unzip_trace(file, path.string());
    else if (wrappers < most_wrappers && head.starts_with("\x1F\x8B"))
      file = gunzip(file, path.string());
    else
      throw Error(fmt::format("{} {}", path.string(), what_it_is(head)));
  }
  throw Error(fmt::format("{} is not a clrepro trace, nor any regular file", path.string()));
}

fs::path locate_trace(const fs::path& path) {
  std::error_code ignored;
  if (fs::is_directory(path, ignored)) return trace_in_folder(path);
  const Descriptor stream = open_if_stream(path);
  if (!stream) return path;
  const std::string name = path == "-" ? "stdin" : path.stem().string();
  fs::path copy = copies_of_streams().emplace_back().path() / (name + ".cltrace");
  copy_stream(stream, copy);
  if (fs::is_empty(copy)) throw Error(fmt::format("no trace came through {}", path.string()));
  return copy;
}

bool is_copy_of_stream(const fs::path& path) {
  return std::ranges::count(copies_of_streams(), path.parent_path(), &ScratchFolder::path) != 0;
}

}  // namespace clrepro
