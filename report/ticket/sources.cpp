#include "report/ticket/sources.h"

#include <algorithm>
#include <map>
#include <set>

#include "analysis/sources/source_folder.h"
#include "model/api.h"
#include "model/editing/draft.h"
#include "model/state/state.h"
#include "report/text/document.h"
#include "source/parameters.h"

namespace clrepro {
namespace {

struct GuiltyCode {
  std::set<ObjectId> programs;  ///< with those that went into a link
  std::string kernel;
};

GuiltyCode guilty_code(const Trace& trace) {
  const Outcome& outcome = trace.metadata.outcome;
  const auto position = position_of_call(trace, outcome.launch ? outcome.launch : outcome.call);
  if (!outcome.failed() || !position) return {};
  const Call& call = *call_at(trace, *position);
  const State state = state_of(trace, StoredPointers::ignored, *position + 1);
  const Kernel* kernel = state.kernel_of(call);
  const ObjectId id = kernel ? kernel->program : call.find(Role::program).id();
  const Program* program = state.program(id);
  if (!program) return {.kernel = outcome.signature.kernel};
  GuiltyCode code{{program->inputs.begin(), program->inputs.end()}, std::string(state.kernel_name(call))};
  code.programs.insert(id);
  return code;
}

/// Zero if the text does not define it, or only through a macro.
unsigned line_of_kernel(const NamedSource& source, const std::string& kernel) {
  const std::string& text = source.text;
  if (kernel.empty() || text.find(source::unqualified(kernel)) == std::string::npos) return 0;
  const source::Tree tree(text, api_of(source.api).traits.dialect);
  const source::Declaration* definition = find_definition(tree, kernel);
  if (!definition) return 0;
  std::size_t offset = 0;
  for (std::size_t at = 0; at < definition->parameters.begin; ++at)
    offset += tree.text.words[at].space.size() + tree.text.words[at].text.size();
  return 1 + std::ranges::count(legible(std::string_view(text).substr(0, offset)), '\n');
}

}  // namespace

std::vector<SourceFile> source_files(const Trace& trace, const std::vector<Finding>& findings) {
  const GuiltyCode guilty = guilty_code(trace);
  const auto is_guilty = [&](const NamedSource& source) {
    return guilty.programs.empty() || guilty.programs.contains(source.program);
  };
  std::vector<NamedSource> sources = named_sources(trace);
  std::ranges::stable_partition(sources, is_guilty);
  const bool one_program = std::ranges::count(sources, "", &NamedSource::header) == 1;
  std::vector<SourceFile> files;
  std::map<std::string_view, std::size_t> positions;
  for (const NamedSource& source : sources) {
    const auto [position, fresh] = positions.try_emplace(source.text, files.size());
    if (fresh) files.push_back({"source/" + source.name(), source.text, source.options});
    if (fresh && is_guilty(source)) files.back().kernel_line = line_of_kernel(source, guilty.kernel);
    const auto finding = std::ranges::find_if(findings, [&](const Finding& candidate) {
      const bool here =
          candidate.program == source.program || (candidate.program == ObjectId{} && one_program);
      return here && candidate.line != 0 && candidate.file == source.header;
    });
    if (finding == findings.end()) continue;
    files[position->second].guilty_line = finding->line;
    files[position->second].remark = finding->text;
  }
  std::ranges::stable_partition(files, [](const SourceFile& file) { return file.kernel_line != 0; });
  std::ranges::stable_partition(files, [](const SourceFile& file) { return file.guilty_line != 0; });
  return files;
}

}  // namespace clrepro
