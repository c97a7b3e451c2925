#include "report/ticket/machine.h"

#include <fmt/core.h>
#include <sys/klog.h>

#include <algorithm>
#include <deque>

#include "base/process.h"
#include "format/quirks.h"
#include "monitor/linux/proc.h"

namespace clrepro {
namespace {

/// The first line of its answer; empty if the tool is missing or has none.
std::string ask_tool(std::vector<std::string> argv) {
  if (!find_program({argv[0]})) return "";
  const Finished finished =
      run_tool({.argv = std::move(argv), .environment = {{"LC_ALL", "C"}}}, {}, Seconds(10));
  return finished.succeeded() ? finished.out.substr(0, finished.out.find('\n')) : "";
}

}  // namespace

std::string package_of(const std::filesystem::path& file) {
  std::error_code error;
  const std::string path = std::filesystem::canonical(file, error);
  if (error) return "";
  if (const std::string owner = ask_tool({"dpkg-query", "-S", path}); !owner.empty())
    return ask_tool(
        {"dpkg-query", "-W", "-f", "${Package} ${Version} (deb)", owner.substr(0, owner.find(": "))});
  if (std::string package = ask_tool({"rpm", "-qf", "--qf", "%{NAME} %{EVR} (rpm)", path}); !package.empty())
    return package;
  const std::string package = ask_tool({"pacman", "-Qqo", path});
  return package.empty() ? "" : ask_tool({"pacman", "-Q", package}) + " (pacman)";
}

std::string gpu_lines(std::string_view log) {
  constexpr std::size_t most_lines = 30;
  std::deque<std::string_view> lines;
  for (std::string_view line : split(log, '\n')) {
    const auto has = [&](std::string_view word) { return line.find(word) != line.npos; };
    const bool identifies_machine = has("erial") || has("GPU-") || has("ommand line");
    if (identifies_machine || std::ranges::none_of(quirks(QuirkKind::kernel_log_mark), has, &Quirk::text))
      continue;
    if (line.starts_with('<')) line.remove_prefix(line.find('>') + 1);  // the priority
    lines.push_back(line);
    if (lines.size() > most_lines) lines.pop_front();
  }
  std::string text;
  for (const std::string_view line : lines) text += fmt::format("{}\n", line);
  return text;
}

std::optional<std::string> read_kernel_log() {
  constexpr int read_all = 3;  // SYSLOG_ACTION_READ_ALL, which leaves the log as it is
  std::string log(1 << 20, '\0');
  const int size = ::klogctl(read_all, log.data(), static_cast<int>(log.size()));
  if (size < 0) return std::nullopt;
  log.resize(size);
  return log;
}

}  // namespace clrepro
