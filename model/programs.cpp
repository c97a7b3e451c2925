#include "model/programs.h"

#include "base/files.h"

namespace clrepro {

Includes includes_of(const Build& build, const ChunkStore& store) {
  Includes includes = read_includes(build.includes, store);
  for (const Header& header : build.headers)
    if (stays_inside(header.name)) includes.headers[header.name] = joined_source(header.source, store);
  return includes;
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

}  // namespace clrepro
