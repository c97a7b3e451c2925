#include "model/programs/source_programs.h"

#include <algorithm>

#include "base/files.h"

namespace clrepro {

Includes includes_of(const Build& build, const ChunkStore& store) {
  Includes includes = read_includes(build.includes, store);
  for (const Header& header : build.headers)
    if (stays_inside(header.name)) includes.headers[header.name] = joined_source(header.source, store);
  includes.found_by_options &= build.headers.empty();
  return includes;
}

Origin steps_of(const State& state, ObjectId id, const ChunkStore& store) {
  constexpr std::size_t most_steps = 4096;
  Origin steps;
  // From the last step back, so a link's inputs are taken from the last to the first.
  for (std::vector<ObjectId> open = {id}; !open.empty();) {
    const Program* program = state.program(open.back());
    open.pop_back();
    if (!program || steps.size() > most_steps) return {};
    if (program->source.is<Null>() && program->inputs.empty()) {
      const Origin origin = read_origin(program->origin, store);
      if (origin.empty()) return {};
      steps.insert(steps.end(), origin.rbegin(), origin.rend());
      continue;
    }
    BuildStep& step = steps.emplace_back(
        BuildStep{.source = joined_source(program->source, store), .inputs = program->inputs.size()});
    open.insert(open.end(), program->inputs.begin(), program->inputs.end());
    if (program->builds.empty()) continue;
    const Build& build = program->inputs.empty() ? program->builds.back() : program->builds.front();
    step.options = build.options.text();
    step.includes = includes_of(build, store);
    step.meaning = build.meaning;
  }
  std::ranges::reverse(steps);
  return steps;
}

std::vector<SourceProgram> source_programs(const Trace& trace) {
  // Only the calls about programs matter here, and a trace may have millions of others.
  State state;
  std::vector<SourceProgram> programs;
  for_each_call(trace, [&](std::size_t position, const Call& call) {
    if (call.row().made == ObjectType::program || call.row().trait == Trait::build)
      state.apply(position, call);
    if (const auto creation = call.as<Meaning::load_source>())
      programs.push_back({.id = call.result.id(),
                          .created = position,
                          .source = joined_source(creation[Role::source], *trace.store)});
  });
  for (SourceProgram& program : programs) {
    const Program* known = state.program(program.id);
    if (!known || known->builds.empty()) continue;
    const Build& build = known->builds.back();
    program.built = build.at;
    program.options = build.options.text();
    program.includes = includes_of(build, *trace.store);
  }
  return programs;
}

std::vector<SourceProgram> origin_programs(const Trace& trace) {
  std::vector<SourceProgram> programs;
  for_each_call(trace, [&](std::size_t position, const Call& call) {
    if (call.meaning() != Meaning::load_binary) return;
    for (BuildStep& step : read_origin(call.find(Role::binary_origin), *trace.store))
      if (step.meaning != Meaning::link)
        programs.push_back({call.result.id(),
                            position,
                            {},
                            std::move(step.source),
                            std::move(step.options),
                            std::move(step.includes)});
  });
  return programs;
}

}  // namespace clrepro
