// CTest tells a test nothing of its name. So we find CTest among the ancestors, and look for the command of
// its child in its list of tests.
#include "capture/test_runner.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>
#include <nlohmann/json.hpp>
#include <span>

#include "base/files.h"
#include "monitor/linux/proc.h"

namespace clrepro {
namespace {

namespace fs = std::filesystem;
using Texts = std::vector<std::string>;

Texts nul_separated(ProcessId process, std::string_view file) {
  const std::string text = read_text(fmt::format("/proc/{}/{}", process, file));
  const auto pieces = split(text, '\0');
  return {pieces.begin(), pieces.end()};
}

fs::path proc_link(ProcessId process, std::string_view name) {
  std::error_code ignored;
  return fs::read_symlink(fmt::format("/proc/{}/{}", process, name), ignored);
}

Started start_of(ProcessId process) {
  return {nul_separated(process, "cmdline"), nul_separated(process, "environ"), proc_link(process, "cwd")};
}

std::string filtered_test(const Started& started) {
  std::string filter;
  for (const auto& [words, mark] : {std::pair(&started.environment, std::string_view("GTEST_FILTER=")),
                                    std::pair(&started.command, std::string_view("--gtest_filter="))})
    for (const std::string& word : *words)
      if (word.starts_with(mark)) filter = word.substr(mark.size());
  return filter.find_first_of("*?:-") == std::string::npos ? filter : "";
}

ProcessId parent_of(ProcessId process) {
  return std::atoi(field_of(read_text(fmt::format("/proc/{}/status", process)), "PPid").c_str());
}

/// CTest changes its working folder as it starts tests, but keeps its log open. One that another CTest runs
/// has inherited that one's log too.
fs::path build_folder_of(ProcessId ctest) {
  std::error_code error;
  for (fs::directory_iterator entry(fmt::format("/proc/{}/fd", ctest), error), end; !error && entry != end;
       entry.increment(error)) {
    const std::string descriptor = "fd/" + entry->path().filename().string();
    const std::string file = proc_link(ctest, descriptor);
    if (const std::size_t at = file.rfind("/Testing/Temporary/LastTest");
        at != std::string::npos && proc_link(parent_of(ctest), descriptor) != file)
      return file.substr(0, at);
  }
  return {};
}

/// A script's interpreter stands before the listed command, and a launcher that calls exec drops out of it.
bool runs_as(const Texts& listed, const Texts& seen) {
  if (listed.empty() || seen.empty()) return false;
  const std::size_t size = std::min(listed.size(), seen.size());
  const auto first = std::span(listed).last(size);
  const auto second = std::span(seen).last(size);
  if (fs::path(first[0]).filename() == fs::path(second[0]).filename() &&
      std::ranges::equal(first.subspan(1), second.subspan(1)))
    return true;
  const std::string line = fmt::format("{}", fmt::join(seen, " "));
  return listed.size() > 2 && listed[listed.size() - 2] == "-c" &&
         (listed.back() == line || listed.back().ends_with(" " + line));
}

/// Zero if it cannot be this test; otherwise more for more that agrees.
std::size_t likeness_to(const nlohmann::json& test, const Started& started) {
  Texts command = test.value("command", Texts());
  std::erase(command, "");
  if (!runs_as(command, started.command)) return 0;
  std::size_t likeness = command.size() == started.command.size() ? 2 : 1;
  for (const std::string& word : command) likeness += std::ranges::count(started.environment, word);
  for (const nlohmann::json& property : test.value("properties", nlohmann::json::array())) {
    std::error_code ignored;
    if (property.at("name") == "WORKING_DIRECTORY" &&
        fs::equivalent(property.at("value").get<std::string>(), started.folder, ignored))
      ++likeness;
    if (property.at("name") != "ENVIRONMENT") continue;
    const auto settings = property.at("value").get<Texts>();
    const auto holds = [&](const std::string& setting) {
      return std::ranges::count(started.environment, setting) != 0;
    };
    const auto held = static_cast<std::size_t>(std::ranges::count_if(settings, holds));
    likeness = held == settings.size() ? likeness + held : 1;
  }
  return likeness;
}

std::string ctest_name(const std::string& listing, const Started& started) {
  const nlohmann::json parsed = nlohmann::json::parse(listing);
  std::string name;
  std::size_t best = 0;
  for (const nlohmann::json& test : parsed.at("tests")) {
    const std::size_t likeness = likeness_to(test, started);
    if (likeness == best) name.clear();
    if (likeness > best) name = test.at("name").get<std::string>();
    best = std::max(best, likeness);
  }
  return name;
}

}  // namespace

TestRunner::TestRunner(ProcessId process) : filtered_(filtered_test(start_of(process))) {
  for (ProcessId child = process, parent = 0; child > 1; child = parent) {
    parent = parent_of(child);
    const std::string program = proc_link(parent, "exe").filename();
    if (program == "clrepro") return;  // what started that is not what is recorded
    if (program != "ctest") continue;
    ctest_ = parent;
    build_folder_ = build_folder_of(parent);
    test_ = start_of(child);
    ctest_command_ = {proc_link(parent, "exe"), "--show-only=json-v1"};
    const Texts words = nul_separated(parent, "cmdline");
    for (std::size_t i = 0; i + 1 < words.size(); ++i)
      if (words[i] == "-C" || words[i] == "--build-config")
        ctest_command_.insert(ctest_command_.end(), {"-C", words[i + 1]});
    return;
  }
}

std::string TestRunner::list_ctest_tests(const fs::path& cache) const {
  const fs::path kept = cache / fmt::format("ctest-{}", ctest_);
  if (!cache.empty() && fs::exists(kept)) return read_file(kept);
  // In the build folder itself, listing would replace the log of the run that is under way.
  const ScratchFolder scratch;
  write_file(scratch.path() / "CTestTestfile.cmake",
             fmt::format("subdirs([====[{}]====])\n", build_folder_.string()));
  std::string listing =
      run_tool({.argv = ctest_command_,
                .environment = {{"OPENCL_LAYERS", std::nullopt}, {"OCL_ICD_FILENAMES", std::nullopt}},
                .folder = scratch.path()},
               "", Seconds(30))
          .out;
  if (!cache.empty()) {
    ReplacingFile file(kept);
    write_file(file.path(), listing);
    file.commit();
  }
  return listing;
}

std::string TestRunner::test_name(const fs::path& cache) const try {
  const std::string name = build_folder_.empty() ? "" : ctest_name(list_ctest_tests(cache), test_);
  return name.empty() ? filtered_ : name;
} catch (const std::exception&) {
  return filtered_;  // a name is not worth a trace
}

}  // namespace clrepro
