#include "workflow/triage/ticket_folder.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "format/trace_input.h"
#include "workflow/triage/failure_id.h"

namespace clrepro {
namespace {

namespace fs = std::filesystem;

constexpr const char* earlier_folder = "earlier";

bool is_named_like_ticket(const fs::path& file) {
  const std::string name = file.filename().string();
  return file.extension() == ".zip" && name.find_first_not_of("0123456789abcdef") == failure_id_size &&
         name[failure_id_size] == '.';
}

bool lies_in(const fs::path& path, const fs::path& folder) {
  const fs::path whole_folder = fs::weakly_canonical(fs::absolute(folder));
  return std::ranges::mismatch(whole_folder, fs::weakly_canonical(fs::absolute(path))).in1 ==
         whole_folder.end();
}

}  // namespace

TicketFolder::TicketFolder(const fs::path& folder)
    : folder_(folder), is_new_(fs::create_directories(folder)) {
  lock_.emplace(folder / "tickets");
  require_writable(lock_->output());
}

TicketFolder::~TicketFolder() {
  lock_.reset();
  std::error_code not_empty;
  if (fs::is_directory(traces(), not_empty)) fs::remove(traces(), not_empty);
  if (is_new_) fs::remove(folder_, not_empty);
}

void TicketFolder::set_earlier_run_aside(const std::vector<fs::path>& inputs) const {
  std::vector<fs::path> names;
  for (const fs::path& file : fs::directory_iterator(folder_))
    if (is_named_like_ticket(file) &&
        std::ranges::none_of(inputs, [&](const fs::path& input) { return lies_in(input, file); }))
      names.push_back(file.filename());
  if (inputs.empty() && fs::is_directory(traces()))
    for (const fs::path& file : fs::directory_iterator(traces()))
      if (file.extension() == ".cltrace") names.push_back(traces().filename() / file.filename());
  if (names.empty()) return;

  fs::path aside;
  for (unsigned run = 1; aside.empty() || fs::exists(aside); ++run)
    aside = folder_ / earlier_folder / std::to_string(run);
  for (const fs::path& name : names) {
    fs::create_directories((aside / name).parent_path());
    fs::rename(folder_ / name, aside / name);
  }
  fmt::print(stderr, "clrepro: kept what an earlier run had written in {}\n", aside.string());
}

std::vector<fs::path> traces_to_triage(const std::vector<std::string>& names, const fs::path& ticket_folder) {
  std::vector<fs::path> traces;
  std::set<fs::path> seen;
  std::error_code ignored;
  for (const std::string& name : names) {
    const bool is_folder = fs::is_directory(name, ignored);
    const bool is_ticket_folder = fs::equivalent(name, ticket_folder, ignored);
    const bool skips_earlier = is_folder && !lies_in(name, ticket_folder / earlier_folder);
    for (const fs::path& trace : is_folder ? traces_in(name) : std::vector{locate_trace(name)}) {
      const bool is_ticket = is_folder && trace.extension() == ".zip" &&
                             fs::equivalent(trace.parent_path(), ticket_folder, ignored) &&
                             (!is_ticket_folder || is_named_like_ticket(trace));
      if (is_ticket || (skips_earlier && lies_in(trace, ticket_folder / earlier_folder))) continue;
      if (seen.insert(fs::weakly_canonical(trace, ignored)).second) traces.push_back(trace);
    }
  }
  return traces;
}

}  // namespace clrepro
