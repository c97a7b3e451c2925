#include "monitor/linux/proc.h"

#include <fmt/core.h>

#include "base/files.h"

namespace clrepro {

std::string read_text(const std::filesystem::path& path) try {
  std::string text = read_file(path);
  if (text.ends_with('\n')) text.pop_back();
  return text;
} catch (const Error&) {
  return {};
}

std::string field_of(std::string_view text, std::string_view key) {
  for (std::string_view line : split(text, '\n')) {
    if (!line.starts_with(key)) continue;
    const std::size_t mark = line.find_first_not_of(" \t", key.size());
    if (mark == std::string_view::npos || (line[mark] != ':' && line[mark] != '=')) continue;
    line.remove_prefix(std::min(line.find_first_not_of(" \t\"", mark + 1), line.size()));
    return std::string(line.substr(0, line.find_last_not_of(" \t\"") + 1));
  }
  return {};
}

bool is_stopped_process(int process) {
  const std::string state = field_of(read_text(fmt::format("/proc/{}/status", process)), "State");
  return state.starts_with('T') || state.starts_with('t');
}

std::vector<int> children_of(int process) {
  std::vector<int> children;
  std::error_code gone;
  for (std::filesystem::directory_iterator task(fmt::format("/proc/{}/task", process), gone), end;
       !gone && task != end; task.increment(gone)) {
    const std::string listed = read_text(task->path() / "children");
    for (const std::string_view child : split(listed, ' ')) children.push_back(std::stoi(std::string(child)));
  }
  return children;
}

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> pieces;
  for (std::size_t begin = 0, end = 0; begin < text.size(); begin = end + 1) {
    end = std::min(text.find(separator, begin), text.size());
    if (end > begin) pieces.push_back(text.substr(begin, end - begin));
  }
  return pieces;
}

}  // namespace clrepro
