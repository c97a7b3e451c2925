// The one rule for what a command may write over. docs/commands.md states it for users.
#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "base/files.h"
#include "format/trace.h"

namespace clrepro {

enum class OutputKind { trace, ticket, junit, memory };

/// Throws Error, before any work is done, if `output` cannot be written or must not be replaced: it is one of
/// the command's `other_files`, a link, read-only, or a file of another kind.
void check_output(const std::filesystem::path& output, OutputKind kind,
                  const std::vector<std::filesystem::path>& other_files = {});

enum class Keep {
  failures,    ///< a ticket, and a trace that holds a failure or has no verdict
  everything,  ///< a healthy recording too
};

/// Makes way for a new trace or ticket. If the old one is to be kept, it gets a name of its own, and the user
/// is told which.
void keep_earlier(const std::filesystem::path& output, Keep keep = Keep::failures);

/// Puts a finished trace or ticket in its place, after `keep_earlier`.
void commit_output(ReplacingFile& file);
/// `save_trace`, for a trace that the user gets.
void save_output(const Trace& trace, const std::filesystem::path& output);

/// "app.zip" becomes "app.LABEL.zip" or, if that is taken, "app.LABEL-2.zip" and so on.
std::filesystem::path unused_name(const std::filesystem::path& file, const std::string& label);

/// Writes one file of a folder to the path that it is given.
using WriteFile = std::function<void(const std::filesystem::path&)>;

/// Writes all of the files, by their relative names, or none. It replaces or removes only a file that clrepro
/// wrote to that folder and that has not changed since, and follows no link inside the folder. Throws Error.
void write_folder(const std::filesystem::path& folder, const std::map<std::string, WriteFile>& files);

}  // namespace clrepro
