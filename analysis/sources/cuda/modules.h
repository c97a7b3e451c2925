// Gives a trace's modules the user's source, and compiles those whose source has changed.
#pragma once

#include <map>
#include <mutex>

#include "analysis/sources/source_folder.h"
#include "format/trace.h"
#include "tools/cuda/toolkit.h"

namespace clrepro::cuda {

/// The file, with the headers that it includes in quotes in their places. Throws Error if it cannot be read.
std::string read_user_source(const std::filesystem::path& file);

/// The positions of the modules that have no source, and whose kernels in the trace `source` all defines.
std::vector<std::size_t> modules_defined_by(const Trace& trace, const std::string& source);

/// Its image stays until it is rebuilt.
void attach_user_source(Call& load, const std::string& source, const std::string& options, ChunkStore& store);

/// As `with_edited_files`, and compiled. One file may also be the source of kernels that came compiled.
Trace with_edited_modules(const Trace& trace, const SourceEdits& edits);

/// With the module compiled again from its source, with -lineinfo. Nothing if that fails.
std::optional<Trace> with_line_info(const Trace& trace, ObjectId module);

/// Compiles each text once. Safe to use from several threads.
class ModuleBuilder {
 public:
  enum class Kernels {
    keep_parameters,
    may_change,  ///< their parameters and names, as the launches have
  };
  struct Result {
    std::string error;  ///< empty for success
    std::string log;
  };

  /// Compiles the modules whose source or options are not as in `base`, into the sort of image that they had.
  /// Gives kernels their new mangled names.
  Result rebuild(Trace& trace, const Trace& base, Kernels kernels);

 private:
  Compiled compile_once(const CompileJob& job);

  std::mutex mutex_;
  std::map<std::string, Compiled> compiled_;
};

}  // namespace clrepro::cuda
