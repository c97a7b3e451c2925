// A trace's kernel source as files, and the trace with those files edited.
#pragma once

#include <filesystem>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "format/trace.h"
#include "model/api.h"
#include "replay/run.h"

namespace clrepro {

struct NamedSource {
  std::string stem;    ///< "program4", and for the further parts of a linked binary "program4-2"
  std::string header;  ///< its name; empty for the program itself
  ObjectId program{};
  std::string text;
  std::string options;  ///< of the program
  ApiName api = default_api;

  /// "program4.cl", or for a header "program4/" and its name.
  std::string name() const {
    return stem + (!header.empty() ? "/" + header : std::string(api_of(api).traits.source_ending));
  }
};

/// The later programs first, those that were loaded as binaries too. A text may be there more than once.
std::vector<NamedSource> named_sources(const Trace& trace);
/// Those that the text defines without a build's options.
std::set<std::string> kernels_in(std::string_view text, ApiName api);

/// Writes each text once, and each program's options, and returns the names. Throws Error rather than replace
/// a file that holds something else.
std::vector<std::string> extract_sources(const Trace& trace, const std::filesystem::path& folder);

struct SourceEdits {
  std::filesystem::path source;        ///< a folder as `extract_sources` writes it, or one file
  std::optional<std::string> options;  ///< for every build

  bool empty() const { return source.empty() && !options; }
};

/// An edit holds wherever the trace has the same text. Calls keep their numbers. Throws Error for a file that
/// matches no program, and for a kernel that is gone or has other parameters.
Trace with_edits(const Trace& trace, const SourceEdits& edits);

/// The part of that which replaces the source that the trace holds, and compiles nothing.
Trace with_edited_files(const Trace& trace, const SourceEdits& edits);

/// Saves the edited trace as `file`, with no failure noted, for those who must find out anew whether it
/// fails. Adds to `options` the checks that the recorded failure needs.
void save_edited(const std::filesystem::path& trace, const SourceEdits& edits,
                 const std::filesystem::path& file, RunOptions& options);

}  // namespace clrepro
