// Writes a gathered ticket as a zip.
#include <algorithm>
#include <cctype>

#include "base/files.h"
#include "format/outputs.h"
#include "report/page/page.h"
#include "report/text/details.h"
#include "report/text/sections.h"
#include "report/ticket/ticket.h"
#include "report/ticket/zip.h"
#include "tools/sandbox.h"

namespace clrepro {

std::string file_stem(std::string_view application) {
  std::string stem(application.substr(0, 60));
  std::ranges::replace_if(
      stem, [](unsigned char letter) { return std::isalnum(letter) == 0 && letter != '_' && letter != '-'; },
      '_');
  return stem.empty() || stem[0] == '-' ? "opencl" : stem;
}

void write_ticket(const Ticket& ticket, const std::filesystem::path& zip) {
  ReplacingFile output(zip);
  const ScratchFolder scratch;
  const std::filesystem::path& folder = scratch.path();
  write_file(folder / "report.md", report_markdown(ticket));
  write_file(folder / "report.html", report_page(ticket));
  if (ticket.build_log) write_file(folder / build_log_name, ticket.build_log->text);
  if (!ticket.withheld) save_trace(ticket.trace, folder / ticket_trace_name);
  if (ticket.reproducer) write_reproducer(*ticket.reproducer, *ticket.trace.store, folder);
  if (!ticket.script.empty()) write_file(folder / "repro.py", ticket.script);
  for (const SourceFile& file : ticket.sources) {
    std::filesystem::create_directories((folder / file.name).parent_path());
    write_file(folder / file.name, file.text);
    if (!file.options.empty())
      write_file((folder / file.name).replace_extension("options"), file.options + '\n');
  }
  zip_folder(folder, output.path());
  commit_output(output);
  vouch_for(zip);
}

}  // namespace clrepro
