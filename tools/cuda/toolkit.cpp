#include "tools/cuda/toolkit.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <sstream>

#include "base/files.h"
#include "base/process.h"
#include "model/programs/options.h"
#include "tools/sandbox.h"

namespace clrepro::cuda {
namespace {

namespace fs = std::filesystem;

constexpr Seconds compiler_patience{120};

std::vector<fs::path> toolkit_folders() {
  const char* const home = std::getenv("CUDA_HOME");
  return {home && *home != '\0' ? home : "/usr/local/cuda", "/usr/local/cuda"};
}

std::vector<fs::path> entries_of(const fs::path& folder) {
  std::vector<fs::path> entries;
  std::error_code missing;
  for (const auto& entry : fs::directory_iterator(folder, missing)) entries.push_back(entry);
  std::ranges::sort(entries, std::greater());
  return entries;
}

/// NVIDIA's pip packages, each like a small toolkit: those beside clrepro itself and beside the user's
/// Python.
std::vector<fs::path> pip_folders() {
  std::vector<fs::path> prefixes = {own_executable().parent_path().parent_path()};
  if (const auto python = find_program({"python3"})) prefixes.push_back(python->parent_path().parent_path());
  if (const char* const home = std::getenv("HOME")) prefixes.push_back(fs::path(home) / ".local");
  prefixes.emplace_back("/usr/local");
  std::vector<fs::path> folders;
  for (const fs::path& prefix : prefixes)
    for (const fs::path& version : entries_of(prefix / "lib")) {
      if (!version.filename().string().starts_with("python3")) continue;
      for (const char* site : {"site-packages", "dist-packages"})
        std::ranges::copy(entries_of(version / site / "nvidia"), std::back_inserter(folders));
    }
  return folders;
}

/// It changes the code, and can neither write a file nor start a program.
bool is_harmless_for_cuda(std::string_view option, bool through_shell) {
  constexpr std::array stems = {"D",
                                "U",
                                "I",
                                "O",
                                "G",
                                "w",
                                "define-macro",
                                "undefine-macro",
                                "include-path",
                                "std",
                                "ftz",
                                "fmad",
                                "prec-",
                                "use_fast_math",
                                "restrict",
                                "maxrregcount",
                                "lineinfo",
                                "generate-line-info",
                                "device-debug",
                                "default-device",
                                "device-as-default-",
                                "device-int128",
                                "extra-device-vectorization",
                                "expt-",
                                "extended-lambda",
                                "disable-warnings"};
  const auto is_plain = [](unsigned char letter) {
    return std::isalnum(letter) != 0 ||
           std::string_view("-_=+./").find(static_cast<char>(letter)) != std::string_view::npos;
  };
  const std::size_t dashes = option.find_first_not_of('-');
  return dashes > 0 && dashes <= 2 &&
         std::ranges::any_of(stems,
                             [&](const char* stem) { return option.substr(dashes).starts_with(stem); }) &&
         (!through_shell || std::ranges::all_of(option, is_plain));
}

std::vector<std::string> options_of(const CompileJob& job) {
  const bool has_variant = job.step.options.find("_" + job.architecture + "a") != std::string::npos;
  std::vector<std::string> options = {
      fmt::format("-arch={}_{}{}", job.to_ptx ? "compute" : "sm", job.architecture, has_variant ? "a" : ""),
      "-Iheaders"};
  if (job.as_patches) options.emplace_back("-Xptxas=--compile-as-tools-patch");
  for (std::string& option : split_options(job.step.options)) {
    if (option.size() > 2 && option[2] == ' ') option.erase(2, 1);
    if (is_harmless_for_cuda(option, job.step.meaning == for_nvcc)) options.push_back(std::move(option));
  }
  return options;
}

Compiled with_nvcc(const CompileJob& job, const fs::path& folder) {
  const auto nvcc = find_toolkit_program("nvcc");
  if (!nvcc) return {.log = "nvcc is not installed; set CUDA_HOME to a toolkit"};
  std::string source = job.step.source;
  for (std::size_t i = 0; i < job.instances.size(); ++i)
    source += fmt::format("\nvoid* clrepro_instance{} = (void*){};\n", i, job.instances[i]);
  write_file(folder / main_source_name, source);
  Launch launch{.argv = {nvcc->string(), job.to_ptx ? "-ptx" : "-cubin", main_source_name, "-o", "image"},
                .environment = {{"TMPDIR", folder.string()}},
                .folder = folder};
  std::ranges::copy(options_of(job), std::back_inserter(launch.argv));
  const Finished run = run_tool(confined(std::move(launch), {.writable = {folder}}), {}, compiler_patience);
  return {run.succeeded() ? read_file(folder / "image") + (job.to_ptx ? std::string(1, '\0') : "") : "",
          run.err + run.out};
}

Compiled with_nvrtc(const CompileJob& job, const fs::path& folder) {
  const auto helper = find_shipped_file("clrepro-nvrtc");
  if (!helper) return {.log = "this build of clrepro has no CUDA support"};
  std::string libraries =
      std::getenv("CLREPRO_NVRTC") ? fs::absolute(std::getenv("CLREPRO_NVRTC")).string() : "";
  if (libraries.empty()) {
    for (const fs::path& toolkit : toolkit_folders()) libraries += (toolkit / "lib64/libnvrtc.so\n").string();
    for (const fs::path& package : pip_folders())
      for (const char* name : {"lib/libnvrtc.so.13", "lib/libnvrtc.so.12"})
        if (fs::exists(package / name)) libraries += (package / name).string() + '\n';
    libraries += "libnvrtc.so\nlibnvrtc.so.13\nlibnvrtc.so.12";
  }
  std::string instances;
  for (const std::string& instance : job.instances) instances += instance + '\n';
  // For its cache, NVRTC would load the driver.
  Launch launch{.argv = {helper->string(), libraries, job.to_ptx ? "PTX" : "CUBIN", instances},
                .environment = {{"CUDA_CACHE_DISABLE", "1"}},
                .folder = folder};
  std::ranges::copy(options_of(job), std::back_inserter(launch.argv));
  Needs needs{.writable = {folder}};
  std::istringstream candidates(libraries);
  for (std::string library; std::getline(candidates, library);)
    if (fs::exists(library) && fs::path(library).is_absolute()) needs.libraries.emplace_back(library);
  Finished run = run_tool(confined(std::move(launch), needs), job.step.source, compiler_patience);
  return {run.succeeded() ? std::move(run.out) : "", std::move(run.err)};
}

}  // namespace

std::optional<fs::path> find_toolkit_program(std::string_view name) {
  if (auto found = find_program({name})) return found;
  for (const fs::path& toolkit : toolkit_folders())
    if (is_executable(toolkit / "bin" / name)) return toolkit / "bin" / name;
  for (const fs::path& package : pip_folders())
    for (const fs::path& program : {package / name / name, package / "bin" / name})
      if (is_executable(program)) return program;
  return std::nullopt;
}

Compiled compile(const CompileJob& job) {
  const ScratchFolder scratch;
  for (const auto& [name, text] : job.step.includes.headers) {
    fs::create_directories((scratch.path() / "headers" / name).parent_path());
    write_file(scratch.path() / "headers" / name, text);
  }
  return job.step.meaning == for_nvcc ? with_nvcc(job, scratch.path()) : with_nvrtc(job, scratch.path());
}

}  // namespace clrepro::cuda
