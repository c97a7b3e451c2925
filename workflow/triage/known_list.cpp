#include "workflow/triage/known_list.h"

#include <fmt/core.h>

#include <sstream>

#include "base/files.h"
#include "base/text.h"
#include "workflow/triage/failure_id.h"

namespace clrepro {

std::set<std::string> read_known_list(const std::filesystem::path& file) {
  const std::string text = without_byte_order_mark(read_file(file));
  if (text.find('\0') != text.npos)
    throw Error(fmt::format("{} is in UTF-16, or is no text at all; save it as UTF-8", file.string()));
  std::istringstream lines(text);
  std::set<std::string> ids;
  unsigned number = 0;
  for (std::string line; std::getline(lines, line);) {
    ++number;
    std::string word;
    std::istringstream(line.substr(0, line.find('#'))) >> word;
    if (word.size() == failure_id_size && word.find_first_not_of("0123456789abcdef") == word.npos)
      ids.insert(word);
    else if (!word.empty())
      warn(fmt::format("line {} of {} begins with no id, and is ignored", number, file.string()));
  }
  return ids;
}

void add_to_known_list(const std::filesystem::path& file, const std::vector<FailureGroup>& failures) {
  const bool exists = std::filesystem::exists(file);
  std::string text =
      exists ? read_file(file) : "# Failures that `clrepro triage` knows: an id, then any note.\n";
  const std::size_t old_size = text.size();
  const std::string_view line_end = text.find("\r\n") == text.npos ? "\n" : "\r\n";
  for (const FailureGroup& failure : failures) {
    if (failure.known == Known::exactly) continue;
    if (!text.empty() && !text.ends_with('\n')) text += line_end;
    text += fmt::format("{}  {}{}", failure.name.id, failure.name.signature, line_end);
  }
  if (exists && text.size() == old_size) return;
  // This edits the user's own file, wherever a link to it leads.
  ReplacingFile updated(std::filesystem::weakly_canonical(file));
  write_file(updated.path(), text);

  updated.commit();
}

}  // namespace clrepro
