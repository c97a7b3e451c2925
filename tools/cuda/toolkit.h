// Finds the programs of NVIDIA's toolkit, and runs its compilers.
#pragma once

#include <filesystem>
#include <optional>

#include "model/programs/build_steps.h"

namespace clrepro::cuda {

/// On PATH, under CUDA_HOME or under /usr/local/cuda.
std::optional<std::filesystem::path> find_toolkit_program(std::string_view name);

/// The origin of a module whose source is a file for nvcc has this meaning; one for NVRTC has Meaning::build.
inline constexpr Meaning for_nvcc = Meaning::compile;

/// The file that messages and line tables name for a job's own source.
inline constexpr const char* main_source_name = "program.cu";

struct CompileJob {
  BuildStep step;  ///< may be a stranger's, so only harmless options reach the compiler
  bool to_ptx = false;
  std::string architecture;            ///< "90", unless the options name a variant such as 90a
  std::vector<std::string> instances;  ///< of kernel templates, as "add<float>"
  bool as_patches = false;             ///< for the Sanitizer API, through NVRTC
};

struct Compiled {
  std::string image;  ///< empty if it failed
  std::string log;    ///< or why the compiler could not run
};

Compiled compile(const CompileJob& job);

}  // namespace clrepro::cuda
