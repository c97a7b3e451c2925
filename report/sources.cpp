#include "report/sources.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "model/programs.h"

namespace clrepro {
namespace {

/// With those that the application loaded as binaries, where their source is known.
std::vector<SourceProgram> all_programs(const Trace& trace) {
  std::vector<SourceProgram> programs = source_programs(trace);
  for (std::size_t position = 0; position < trace.steps.size(); ++position)
    if (const auto* call = std::get_if<Call>(trace.steps[position].get());
        call && call->row().made == ObjectType::program)
      for (BuildStep& step : read_origin(call->find(Role::binary_origin), *trace.store))
        if (step.meaning != Meaning::link)
          programs.push_back({call->result.id(),
                              position,
                              {},
                              std::move(step.source),
                              std::move(step.options),
                              std::move(step.includes)});
  std::ranges::stable_sort(programs, std::ranges::greater(), &SourceProgram::created);
  return programs;
}

}  // namespace

std::vector<SourceFile> source_files(const Trace& trace, const std::vector<Finding>& findings) {
  const std::vector<SourceProgram> programs = all_programs(trace);
  std::vector<SourceFile> files;
  std::map<std::string_view, std::size_t> positions;
  std::map<ObjectId, unsigned> parts;  // a linked binary has several
  for (const SourceProgram& program : programs) {
    const unsigned part = ++parts[program.id];
    const auto add = [&](const std::string& header, const std::string& text) {
      const auto [position, fresh] = positions.try_emplace(text, files.size());
      if (fresh)
        files.push_back(
            {fmt::format("source/program{}{}{}", static_cast<std::uint64_t>(program.id),
                         part == 1 ? "" : fmt::format("-{}", part), header.empty() ? ".cl" : "/" + header),
             text, header.empty() ? program.options : ""});
      const auto finding = std::ranges::find_if(findings, [&](const Finding& candidate) {
        const bool here =
            candidate.program == program.id || (candidate.program == ObjectId{} && programs.size() == 1);
        return here && candidate.line != 0 && candidate.file == header;
      });
      if (finding == findings.end()) return;
      files[position->second].guilty_line = finding->line;
      files[position->second].remark = finding->text;
    };
    add("", program.source);
    for (const auto& [name, text] : program.includes.headers) add(name, text);
  }
  std::ranges::stable_partition(files, [](const SourceFile& file) { return file.guilty_line != 0; });
  return files;
}

}  // namespace clrepro
