#include "analysis/sources/users_files.h"

#include <chrono>
#include <deque>
#include <set>

#include "base/files.h"
#include "model/programs/source_lines.h"
#include "source/words.h"

namespace clrepro {
namespace {

namespace fs = std::filesystem;

constexpr std::uintmax_t largest_file = 4 << 20;
constexpr std::size_t most_bytes = 64 << 20;
constexpr std::chrono::milliseconds longest_search{500};
/// A shorter line, such as a brace, stands in any file.
constexpr std::size_t shortest_line = 6;

bool is_source(const fs::path& file) {
  return source::one_of(file.extension().string(),
                        ".cl .clh .ocl .opencl .cu .cuh .c .cc .cpp .cxx .h .hpp .inc .py .rs .java .cs .go");
}

/// The nearest telling line of the program on one side, with its distance.
std::optional<std::pair<int, std::string>> neighbour(const SourceProgram& program, const std::string& file,
                                                     unsigned line, int direction) {
  constexpr int reach = 3;
  for (int distance = direction; std::abs(distance) <= reach; distance += direction)
    if (std::string text = source_line(program, file, line + distance); text.size() >= shortest_line)
      return std::pair(distance, std::move(text));
  return std::nullopt;
}

std::string without_blanks(std::string_view text) {
  std::string packed(text);
  std::erase_if(packed, [](char letter) { return letter == ' ' || letter == '\t' || letter == '\r'; });
  return packed;
}

std::vector<std::string_view> lines_in(std::string_view text) {
  std::vector<std::string_view> lines;
  for (std::size_t begin = 0, end = 0; begin < text.size(); begin = end + 1) {
    end = std::min(text.find('\n', begin), text.size());
    lines.push_back(text.substr(begin, end - begin));
  }
  return lines;
}

}  // namespace

UsersFiles::UsersFiles(std::span<const fs::path> places) {
  const auto deadline = std::chrono::steady_clock::now() + longest_search;
  std::deque<std::pair<fs::path, unsigned>> open;
  for (const fs::path& place : places) open.emplace_back(place, 0);
  std::set<fs::path> seen;
  std::size_t bytes = 0;
  for (; !open.empty() && bytes < most_bytes && std::chrono::steady_clock::now() < deadline;
       open.pop_front()) {
    const auto [path, depth] = open.front();
    std::error_code error;
    const bool is_folder = fs::is_directory(path, error);
    if ((!is_folder && !is_source(path)) || !seen.insert(fs::canonical(path, error)).second) continue;
    if (is_folder) {
      for (fs::directory_iterator entry(path, error), end; !error && entry != end; entry.increment(error))
        if (!entry->path().filename().string().starts_with('.')) open.emplace_back(entry->path(), depth + 1);
    } else if (fs::file_size(path, error) <= largest_file) {
      try {
        bytes += files_.emplace_back(File{path, depth, read_file(path)}).text.size();
      } catch (const Error&) {
        continue;  // what the user cannot read is not their source
      }
    }
  }
}

std::optional<Caller> UsersFiles::find(const SourceProgram& program, const std::string& file,
                                       unsigned line) const {
  const std::string wanted = source_line(program, file, line);
  if (wanted.size() < shortest_line) return std::nullopt;
  const std::array neighbours = {neighbour(program, file, line, -1), neighbour(program, file, line, 1)};
  // A program is often joined from several files, so a line may have only one of its neighbours there.
  std::vector<Caller> best;
  std::pair<int, int> best_rank;
  for (const File& candidate : files_) {
    if (candidate.text.find(wanted) == std::string::npos) continue;
    const std::vector<std::string_view> lines = lines_in(candidate.text);
    const auto holds = [&](std::size_t index, const std::string& text) {
      return index < lines.size() && lines[index].find(text) != std::string_view::npos;
    };
    for (std::size_t index = 0; index < lines.size(); ++index) {
      if (!holds(index, wanted)) continue;
      const auto alike = std::ranges::count_if(
          neighbours, [&](const auto& other) { return other && holds(index + other->first, other->second); });
      if (alike == 0 && (neighbours[0] || neighbours[1])) continue;
      const std::pair rank(-static_cast<int>(candidate.depth), static_cast<int>(alike));
      if (best.empty() || rank > best_rank) {
        best.clear();
        best_rank = rank;
      }
      if (rank == best_rank)
        best.push_back({fs::proximate(candidate.path).string(), static_cast<unsigned>(index + 1)});
    }
  }
  return best.size() == 1 ? std::optional(best.front()) : std::nullopt;
}

std::optional<Caller> UsersFiles::find(const std::string& statement) const {
  constexpr std::size_t shortest_statement = 10;
  const std::string wanted = without_blanks(statement);
  if (wanted.size() < shortest_statement) return std::nullopt;
  std::vector<Caller> found;
  unsigned depth = 0;
  for (const File& candidate : files_) {
    if (!found.empty() && candidate.depth > depth) break;
    depth = candidate.depth;
    // The statement may span lines, and the last is named.
    std::string joined;
    unsigned number = 0;
    for (const std::string_view line : lines_in(candidate.text)) {
      ++number;
      const std::size_t first_new_end = joined.size() + 1;
      joined += without_blanks(line);
      if (joined.find(wanted, std::max(first_new_end, wanted.size()) - wanted.size()) != std::string::npos)
        found.push_back({fs::proximate(candidate.path).string(), number});
    }
  }
  return found.size() == 1 ? std::optional(found.front()) : std::nullopt;
}

}  // namespace clrepro
