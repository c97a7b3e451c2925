#include "format/trace_marks.h"

#include <fmt/format.h>

#include <span>

#include "base/digest.h"
#include "base/files.h"
#include "base/process.h"
#include "base/streams.h"
#include "format/trace_input.h"

namespace clrepro {
namespace {

/// Hashing all of a larger trace would slow every command down, so that is known by its file and its start.
constexpr std::uint64_t largest_hashed = std::uint64_t{8} << 20;
constexpr std::size_t start_size = 64 << 10;

/// The empty file that stands for the mark. Machines that share a home folder do not share their marks.
std::filesystem::path file_of_mark(const std::filesystem::path& trace, TraceMark mark) {
  if (state_folder().empty()) throw Error("there is no folder for the marks");
  const Descriptor file = open_trace(trace);
  const std::uint64_t size = size_of(file);
  std::string known_by = size <= largest_hashed ? "whole\n" + read_head(file, size)
                                                : identity_of(file) + '\n' + read_head(file, start_size);
  const auto digest = sha512(known_by.append(host_name()));
  return state_folder() / (mark == TraceMark::own ? "own-traces" : "healthy-traces") /
         fmt::format("{:02x}", fmt::join(std::span(digest).first(24), ""));
}

}  // namespace

void mark_trace(const std::filesystem::path& trace, TraceMark mark) try {
  const std::filesystem::path file = file_of_mark(trace, mark);
  std::filesystem::create_directories(file.parent_path());
  write_file(file, "");
} catch (const std::exception&) {
  return;
}

bool has_mark(const std::filesystem::path& trace, TraceMark mark) try {
  return std::filesystem::exists(file_of_mark(trace, mark));
} catch (const std::runtime_error&) {
  return false;
}

}  // namespace clrepro
