#include "model/programs.h"

#include "base/files.h"
#include "model/dependencies.h"

namespace clrepro {

std::vector<SourceProgram> source_programs(const Trace& trace) {
  std::vector<SourceProgram> programs;
  std::unordered_map<ObjectId, std::size_t> by_id;
  for_each_call(trace, [&](std::size_t position, const Call& call) {
    if (call.function == FunctionId::clCreateProgramWithSource) {
      if (call.result.is<Handle>()) by_id[call.result.id()] = programs.size();
      programs.push_back(
          {.id = call.result.id(), .created = position, .source = source_of(call, *trace.store)});
    }
    if (call.row().trait != Trait::build) return;
    const auto found = by_id.find(object_of(call, ObjectType::program));
    if (found == by_id.end()) return;
    SourceProgram& program = programs[found->second];
    program.built = position;
    program.options = call.arg(Role::options).text();
    program.includes = read_includes(call.arg("includes"), *trace.store);
    const auto headers = call.arg("input_headers").items();
    const auto names = call.arg("header_include_names").items();
    for (std::size_t i = 0; i < std::min(headers.size(), names.size()); ++i)
      if (const auto header = by_id.find(headers[i].id());
          header != by_id.end() && stays_inside(names[i].text()))
        program.includes.headers[std::string(names[i].text())] = programs[header->second].source;
  });
  return programs;
}

}  // namespace clrepro
