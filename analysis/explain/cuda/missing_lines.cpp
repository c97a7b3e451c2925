#include "analysis/explain/cuda/missing_lines.h"

#include "analysis/explain/cuda/optimizer.h"
#include "analysis/sources/cuda/modules.h"
#include "model/programs/source_lines.h"
#include "tools/cuda/toolkit.h"

namespace clrepro::cuda {

void add_missing_line(Finding& finding, const Inquiry& inquiry, Checks& checks, std::size_t launch,
                      const FindLine& find_line) {
  const Call* const load = finding.line == 0 ? load_behind(inquiry.trace, {.launch = finding.call}) : nullptr;
  if (!load || load->find(Role::binary_origin).is<Null>() ||
      !inquiry.begins("compiling the kernel with line numbers"))
    return;
  const auto alone = checks.snapshots.isolate(launch);
  const auto with_lines = alone ? with_line_info(*alone, load->result.id()) : std::nullopt;
  const auto line = with_lines ? find_line(*with_lines) : std::nullopt;
  if (!line) return;
  finding.line = line->line;
  finding.file = line->file == main_source_name ? "" : line->file;
  finding.program = load->result.id();
  quote_source(finding, origin_programs(inquiry.trace));
}

}  // namespace clrepro::cuda
