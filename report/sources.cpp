#include "report/sources.h"

#include <algorithm>
#include <map>

#include "analysis/source_folder.h"

namespace clrepro {

std::vector<SourceFile> source_files(const Trace& trace, const std::vector<Finding>& findings) {
  const std::vector<NamedSource> sources = named_sources(trace);
  const bool one_program = std::ranges::count(sources, "", &NamedSource::header) == 1;
  std::vector<SourceFile> files;
  std::map<std::string_view, std::size_t> positions;
  for (const NamedSource& source : sources) {
    const auto [position, fresh] = positions.try_emplace(source.text, files.size());
    if (fresh) files.push_back({"source/" + source.name(), source.text, source.options});
    const auto finding = std::ranges::find_if(findings, [&](const Finding& candidate) {
      const bool here =
          candidate.program == source.program || (candidate.program == ObjectId{} && one_program);
      return here && candidate.line != 0 && candidate.file == source.header;
    });
    if (finding == findings.end()) continue;
    files[position->second].guilty_line = finding->line;
    files[position->second].remark = finding->text;
  }
  std::ranges::stable_partition(files, [](const SourceFile& file) { return file.guilty_line != 0; });
  return files;
}

}  // namespace clrepro
