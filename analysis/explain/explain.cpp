#include "analysis/explain/explain.h"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "analysis/backend.h"
#include "analysis/explain/judge.h"
#include "analysis/sources/users_files.h"
#include "base/terminal.h"
#include "model/api.h"
#include "model/editing/draft.h"
#include "model/editing/from_source.h"
#include "model/memory/tensors.h"
#include "model/programs/source_lines.h"
#include "model/programs/source_programs.h"
#include "model/state/callers.h"
#include "model/state/state.h"
#include "tools/sandbox.h"

namespace clrepro {

static void describe_place(const Trace& trace, std::size_t position, Explanation& explanation) {
  const Call& launch = *call_at(trace, position);
  // A checkpoint and the minimizer leave earlier launches out.
  const bool is_whole = trace.metadata.restores.empty() && trace.metadata.reduction.history.empty();
  std::vector<Tensor> unmade = launch.site == 0 ? tensors_of(launch) : std::vector<Tensor>();
  for (std::size_t at = position + 1; at-- > 0;) {
    const Call* const call = call_at(trace, at);
    if (!call || call->meaning() != Meaning::launch) continue;
    if (is_whole && launch.site != 0 && call->site == launch.site &&
        call->find(Role::kernel) == launch.find(Role::kernel))
      ++explanation.launch_ordinal;
    for (const Tensor& tensor : unmade.empty() ? std::vector<Tensor>() : tensors_of(*call)) {
      if (!tensor.is_new ||
          std::erase_if(unmade, [&](const Tensor& own) { return own.address == tensor.address; }) == 0)
        continue;
      if (const CallSite site = trace.metadata.call_site(call->site); !site.empty())
        explanation.tensor_makers.push_back(site.front());
    }
  }
}

static void describe_kernel(const Trace& trace, Explanation& explanation) {
  const Finding* const cause = explanation.findings.empty() ? nullptr : &explanation.findings.front();
  const auto position = position_of_call(
      trace, cause && !cause->kernel.empty() && cause->call ? cause->call : explanation.outcome.launch);
  const State state = state_of(trace, StoredPointers::ignored, position.value_or(0));
  const Kernel* const kernel = position ? state.kernel_of(*call_at(trace, *position)) : nullptr;
  if (!kernel) return;
  describe_place(trace, *position, explanation);
  std::string source;
  for (const BuildStep& step : steps_of(state, kernel->program, *trace.store))
    source += step.source + step.options;
  const std::string_view library = !kernel->library.empty()
                                       ? kernel->library
                                       : api_of(trace.metadata).library_behind(kernel->name, source);
  explanation.kernel_owner = !library.empty() || source.empty() ? library : "program";
  explanation.is_kernel_generated =
      library == api_of(trace.metadata).traits.optional_generator && !library.empty();
  explanation.operation = api_of(trace.metadata).operation_in(kernel->symbol);
}

static void find_users_lines(const Trace& trace, const ExplainOptions& options, Explanation& explanation) {
  std::vector<std::pair<ObjectId, SourcePlace>> quoted;
  for (const Finding& finding : explanation.findings) {
    quoted.push_back({finding.program, {finding.file, finding.line, finding.source_line}});
    quoted.push_back({finding.program, {finding.file, finding.other_line, finding.other_source_line}});
  }
  for (const ChainStep& step : explanation.chain)
    if (step.write) quoted.emplace_back(step.write->program, step.write->place);
  std::erase_if(quoted, [](const auto& one) { return one.second.text.empty(); });
  // A stranger's trace must not find out, through a ticket, what the user's files hold.
  if (quoted.empty() || options.source_places.empty() || has_admitted_stranger()) return;
  const UsersFiles files(options.source_places);
  const std::vector<SourceProgram> programs = api_of(trace.metadata).traits.driver_compiles_source
                                                  ? source_programs(built_from_source(trace))
                                                  : origin_programs(trace);
  for (const auto& [id, place] : quoted)
    if (const auto program = std::ranges::find(programs, id, &SourceProgram::id); program != programs.end())
      if (const auto found = source_line(*program, place.file, place.line) == place.text
                                 ? files.find(*program, place.file, place.line)
                                 : files.find(place.text))
        explanation.users_lines[{place.line, place.text}] = *found;
}

Explanation explain(const std::filesystem::path& file, const ExplainOptions& options) {
  Inquiry inquiry(file, options);
  const Trace& trace = inquiry.trace;
  Evidence facts = recorded_evidence(trace);
  if (!options.run) facts.leave_unchecked("nothing was replayed");
  analysis_backend(trace.metadata.api).gather(inquiry, facts);
  facts.cut_short = options.run && options.cancelled();
  if (facts.cut_short) facts.leave_unchecked(fmt::format("{} before the checks had ended", why_cut_short()));

  Explanation explanation = judge(facts);
  if (trace.metadata.outcome.is_finding()) explanation.outcome = trace.metadata.outcome;
  find_caller(explanation.outcome, trace);
  describe_kernel(trace, explanation);
  find_users_lines(trace, options, explanation);
  for (const Finding& finding : explanation.findings)
    for (const auto call : {finding.call, finding.earlier_call})
      if (CallSite site = site_of_call(trace, call); !site.empty())
        explanation.call_sites[*call] = std::move(site);
  return explanation;
}

void to_json(Json& json, const Explanation& explanation) {
  json = {{"verdict", name_of(explanation.verdict)}, {"reason", explanation.reason},
          {"outcome", explanation.outcome},          {"findings", explanation.findings},
          {"unchecked", explanation.unchecked},      {"others", explanation.others},
          {"complete", explanation.complete}};
  json.update(origin_fields(explanation));
}

Json origin_fields(const Explanation& explanation) {
  Json json = {{"chain", explanation.chain}};
  if (explanation.verdict != Verdict::unknown)
    json["confidence"] = explanation.not_proven.empty() ? "proven" : "likely";
  if (const Finding* cause = explanation.cause();
      cause && cause->call && explanation.call_sites.contains(*cause->call))
    json["caller"] = explanation.call_sites.at(*cause->call).front();
  if (!explanation.not_proven.empty()) json["not_proven"] = explanation.not_proven;
  if (!explanation.kernel_owner.empty()) json["kernel_owner"] = explanation.kernel_owner;
  return json;
}

void to_json(Json& json, const ChainStep& step) {
  const MemoryAccess& place = step.write ? *step.write : step.read;
  json = {{"element", place.element()},
          {"value", Json::accept(step.value) ? Json::parse(step.value) : Json(step.value)},
          {"read_as", element_text(step.read)}};
  if (step.call) json.update({{"call", *step.call}, {"function", step.function}});
  if (place.argument) json["argument"] = *place.argument;
  if (place.is_image()) json.update({{"x", place.pixel[0]}, {"y", place.pixel[1]}});
  if (step.write) json["kernel"] = place.kernel;
  if (step.write && place.place.line != 0)
    json.update({{"line", place.place.line}, {"text", place.place.text}});
  if (step.tensor && step.tensor->type != 0) json["shape"] = step.tensor->sizes;
  if (step.rank) json["rank"] = *step.rank;
  if (step.sender) json["sender"] = *step.sender;
  if (!step.caller.empty()) json["caller"] = step.caller.front();
}

}  // namespace clrepro
